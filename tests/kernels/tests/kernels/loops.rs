//! The kernels whose loops are unrolled, against plain sums.

use tenspan::Result;
use tenspan::kernel::{Grid, Launch};
use tenspan::prelude::*;
use tenspan_test_kernels::filter::bilateral;
use tenspan_test_kernels::loops::*;

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count * count).map(move |at| (at / count, at % count))
}

fn triangular_loops_sum_each_pair<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let rows = Tensor::from_fn((70usize,), |_| [(); 7].map(|()| f32::from(random.i8(..))))?;
    let sums = pairs(7).filter(|&(i, j)| i <= j && i < 6);
    let sums: Vec<f32> = sums.map(|(i, j)| rows.iter().map(|row| row[i] * row[j]).sum()).collect();
    let (rows, mut first, mut second) = (on.upload(&rows)?, on.zeros(extents![27])?, on.zeros(())?);
    // SAFETY: the grid is one warp.
    unsafe { triangle::launch(Grid::new([1], [32]), rows.view(), first.view_mut()) }?;
    iterators::launch(rows.view(), second.view_mut())?;
    assert_eq!(first.to_host()?.into_vec(), sums);
    assert_eq!(second.to_host()?.into_vec().concat(), sums);
    Ok(())
}

fn arrays_are_mapped_and_sorted<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let logarithms = Tensor::from_fn((1usize,), |_| std::array::from_fn(|at| (at as f32).ln()))?;
    let values = Tensor::from_fn((1usize,), |_| [9.0, 1.0, 8.0, 5.0, 2.0, 7.0, 3.0, 6.0, 4.0])?;
    let (mut shares, mut middle) = (on.zeros((1usize,))?, on.zeros((1usize,))?);
    arrays::launch(on.upload(&logarithms)?.view(), shares.view_mut())?;
    median::launch(on.upload(&values)?.view(), middle.view_mut())?;
    for (at, share) in shares.to_host()?.into_vec().concat().into_iter().enumerate() {
        assert!((share - at as f32 / 1176.0).abs() < 1e-7, "{at}");
    }
    assert_eq!(middle.to_host()?.into_vec(), [5.0]);
    Ok(())
}

fn the_window_weighs_each_tap<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    // A single bright pixel draws the weights.
    let image = Tensor::from_fn((13usize, 13usize), |at| f32::from(at == [6, 6]))?;
    let mut out = on.zeros((7usize, 7usize))?;
    window::launch(on.upload(&image)?.view(), 0.25, out.view_mut())?;
    for ((y, x), found) in pairs(7).zip(out.to_host()?.into_vec()) {
        let distance = y.abs_diff(3).pow(2) + x.abs_diff(3).pow(2);
        assert!((found - (-0.25 * distance as f32).exp()).abs() < 1e-6, "{y} {x}");
    }
    Ok(())
}

fn the_bilateral_filter_stops_at_the_border<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (mut random, side) = (fastrand::Rng::with_seed(1), 35usize);
    let frame = Tensor::from_fn((side, side), |_| random.u16(1000..1100))?;
    let (input, mut out) = (on.upload(&frame)?, on.zeros((side, side))?);
    bilateral::launch(
        input.view().try_into_layout()?,
        0.05,
        0.001,
        out.view_mut().try_into_layout()?,
    )?;
    for ((y, x), found) in pairs(side).zip(out.to_host()?.into_vec()) {
        let (mut sum, mut weights) = (0.0, 0.0);
        for (v, u) in pairs(side).filter(|(v, u)| v.abs_diff(y) < 4 && u.abs_diff(x) < 4) {
            let distance = (v.abs_diff(y).pow(2) + u.abs_diff(x).pow(2)) as f64;
            let difference = f64::from(frame[[v, u]].abs_diff(frame[[y, x]]));
            let weight = (-0.05 * distance - 0.001 * difference * difference).exp();
            (sum, weights) = (sum + weight * f64::from(frame[[v, u]]), weights + weight);
        }
        assert!((f64::from(found) - sum / weights).abs() < 0.51, "{y} {x}");
    }
    Ok(())
}

crate::on_both! {
    triangular_loops_sum_each_pair
    arrays_are_mapped_and_sorted
    the_window_weighs_each_tap
    the_bilateral_filter_stops_at_the_border
}
