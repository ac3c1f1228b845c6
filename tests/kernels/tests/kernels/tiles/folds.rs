//! Reductions and scans.

use tenspan::Result;
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan_test_kernels::tiles::probes::{
    along, branch_on_a_difference, column_sums, mix, pick_twice, row_maxima,
};

use super::{expect, instances, noise};

instances! { both_axes:
    short_row<1, 8> long_row<1, 4096> four_rows<4, 512> eight_rows<8, 32> narrow<16, 2> one_warp_tall<16, 128>
    four_warps_tall<64, 32> tall<256, 8>
}
crate::on_both!(a_tile_spans_rows_or_columns all_threads_get_one_result labels_pick_from_rows);

/// Neighbours first, and then neighbouring results.
fn pairwise(values: &[i32], f: fn(i32, i32) -> i32) -> i32 {
    match values.split_at(values.len() / 2) {
        ([], [only]) => *only,
        (first, second) => f(pairwise(first, f), pairwise(second, f)),
    }
}

/// The last value of a scan by `mix`, in which each second half takes in the total of the first.
fn scanned(values: &[i32]) -> i32 {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], [only]) => *only,
        (first, second) => mix(scanned(first), scanned(second)),
    }
}

fn both_axes<const R: usize, const C: usize, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    one_axis::<R, C, 0, M>(on).and_then(|()| one_axis::<R, C, 1, M>(on))
}

fn one_axis<const R: usize, const C: usize, const AXIS: usize, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let x = Tensor::from_fn((R, C), |_| random.i32(-999..999))?;
    let (mut mixed, mut scan, mut sums, mut positions) =
        (on.zeros((R, C))?, on.zeros((R, C))?, on.zeros((R, C))?, on.zeros((R, C))?);
    let (mut a, mut b, mut on_cpu, mut c) = (
        Tensor::zeros((R, C))?,
        Tensor::zeros((R, C))?,
        Tensor::zeros((R, C))?,
        Tensor::zeros((R, C))?,
    );
    along::<R, C, AXIS>::launch(
        on.upload(&x)?.view(),
        mixed.view_mut(),
        scan.view_mut(),
        sums.view_mut(),
        positions.view_mut(),
    )?;
    along::<R, C, AXIS>::launch(
        x.view(),
        a.view_mut(),
        b.view_mut(),
        on_cpu.view_mut(),
        c.view_mut(),
    )?;

    let lines = if AXIS == 0 { x.view().transpose().to_vec() } else { x.view().to_vec() };
    let lines: Vec<_> = lines.chunks([R, C][AXIS]).collect();
    let of_lines = |f: fn(&[i32]) -> f64| {
        let results: Vec<_> = lines.iter().map(|line| f(line)).collect();
        move |at: [usize; 2]| results[at[1 - AXIS]]
    };
    expect("reduce", &mixed, 0.0, of_lines(|line| pairwise(line, mix).into()))?;
    expect("scan", &scan, 0.0, |at| scanned(&lines[at[1 - AXIS]][..=at[AXIS]]).into())?;
    expect(
        "sum",
        &sums,
        0.01,
        of_lines(|line| line.iter().map(|&x| f64::from(x as f32 * 0.333)).sum()),
    )?;
    expect("the CPU's sum", &sums, 0.0, |at| on_cpu[at].into())?;
    expect(
        "argmax",
        &positions,
        0.0,
        of_lines(|line| line.iter().position(|x| Some(x) == line.iter().max()).unwrap() as f64),
    )
}

fn a_tile_spans_rows_or_columns<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let shape = (3usize, 50usize, 41usize);
    let mut random = fastrand::Rng::with_seed(1);
    let (x, mut maxima) =
        (Tensor::from_fn(shape, |_| -random.f64())?, on.zeros((3usize, 50usize))?);
    row_maxima::launch(on.upload(&x)?.view(), maxima.view_mut())?;
    expect("max", &maxima, 0.0, |[i, j]| (0..41).map(|k| x[[i, j, k]]).fold(f64::MIN, f64::max))?;

    let (x, mut sums) = (Tensor::from_fn(shape, |_| random.u8(..))?, on.zeros(shape)?);
    column_sums::launch(on.upload(&x)?.view(), sums.view_mut())?;
    expect("cumsum", &sums, 0.0, |[i, j, k]| (0..=j).map(|j| f64::from(x[[i, j, k]])).sum())
}

fn labels_pick_from_rows<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (x, mut out) = (noise::<i32, _>((70usize, 41usize), 1)?, on.zeros((70usize,))?);
    let labels = Tensor::from_fn((70usize,), |[row]| (row * 7 % 41) as i32)?;
    pick_twice::launch(on.upload(&x)?.view(), on.upload(&labels)?.view(), out.view_mut())?;
    expect("picked", &out, 0.0, |[row]| (2 * x[[row, labels[row] as usize]]).into())
}

fn all_threads_get_one_result<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (x, mut out) = (noise::<i32, _>((16 * 1024usize,), 1)?, on.zeros((16 * 1024usize,))?);
    branch_on_a_difference::launch(on.upload(&x)?.view(), out.view_mut())?;
    let mut expected = x.into_vec();
    for tile in expected.chunks_mut(1024) {
        let difference = pairwise(tile, |a, b| a - b);
        for _ in 0..difference.rem_euclid(4) {
            let greatest = *tile.iter().max().unwrap();
            tile.iter_mut().for_each(|x| *x += greatest);
        }
        let least = if difference > 0 { *tile.iter().min().unwrap() } else { 0 };
        tile.iter_mut().for_each(|x| *x -= least);
    }
    expect("branches", &out, 0.0, |[at]| expected[at].into())
}
