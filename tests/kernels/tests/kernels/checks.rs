//! What must hold on both machines.

use tenspan::Result;
use tenspan::kernel::{Grid, Launch};
use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};
use tenspan_test_kernels::blocks::{sum, transpose};
use tenspan_test_kernels::probes::{self, Wide};
use tenspan_test_kernels::safe::{self, Rgb, SIDE};

pub use crate::{lookups::*, printing::*, reductions::*, tiny::*};

/// Small whole numbers, whose sums are exact in any order.
pub fn noise<T: Scalar, S: Shape>(shape: S) -> Result<Tensor<T, S>> {
    let mut random = fastrand::Rng::with_seed(3);
    Tensor::from_fn(shape, |_| random.i32(-99..=99).cast())
}

pub fn saxpy_covers_any_length<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    for len in [0usize, 1, 31, 256, 1001] {
        let x = noise::<f32, _>((len,))?;
        let mut y = on.upload(&Tensor::full((len,), 0.5)?)?;
        safe::saxpy::launch(2.0, on.upload(&x)?.view(), y.view_mut())?;
        assert_eq!(y.to_host()?.into_vec(), x.iter().map(|x| 2.0 * x + 0.5).collect::<Vec<_>>());
    }
    Ok(())
}

pub fn the_stencil_follows_the_pitch<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    for (height, width) in [(1usize, 1usize), (3, 70), (37, 45)] {
        let image = noise::<f32, _>((height + 2, width + 2))?;
        let mut out = on.upload_pitched(&Tensor::zeros((height, width))?)?;
        safe::stencil::launch(on.upload_pitched(&image)?.view(), out.view_mut())?;
        let expected = Tensor::from_fn((height, width), |[y, x]| {
            let around = [[y, x + 1], [y + 1, x], [y + 1, x + 2], [y + 2, x + 1]];
            around.iter().map(|&at| image[at] - image[[y + 1, x + 1]]).sum::<f32>()
        })?;
        assert_eq!(out.to_host()?.into_vec(), expected.as_slice());
    }
    Ok(())
}

pub fn the_transpose_handles_partial_tiles<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    for (height, width) in [(0usize, 5usize), (1, 1), (33, 70)] {
        let from = Tensor::from_fn((height, width), |[y, x]| (y * width + x) as f32)?;
        let mut to = on.zeros((width, height))?;
        transpose(on.upload(&from)?.view(), to.view_mut())?;
        assert_eq!(to.to_host()?.into_vec(), from.view().transpose().to_vec());
    }
    Ok(())
}

pub fn the_resize_interpolates<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    // Ramps stay ramps, except where the edge is clamped.
    for (height, width) in [(1usize, 1usize), (250, 7)] {
        let photo =
            Tensor::from_fn((height, width), |[y, x]| Rgb { r: y as u8, g: x as u8, b: 9 })?;
        let mut out = on.zeros(extents![{ SIDE }, { SIDE }])?;
        safe::resize::launch(on.upload_pitched(&photo)?.view(), out.view_mut())?;
        let source = |at: usize, extent: usize| {
            ((at as f32 + 0.5) * extent as f32 / SIDE as f32 - 0.5).clamp(0.0, extent as f32 - 1.0)
        };
        for (at, found) in out.to_host()?.into_vec().into_iter().enumerate() {
            let expected = [source(at / SIDE, height), source(at % SIDE, width), 9.0];
            assert!(
                (0..3).all(|c| (found[c] - expected[c]).abs() < 1e-3),
                "{found:?} {expected:?}"
            );
        }
    }
    Ok(())
}

pub fn each_element_of_a_strided_view_is_visited_once<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let shape = (3usize, Const::<2>, 4usize, 5usize, 70usize);
    let mut whole = on.zeros(shape)?;
    probes::add_index::launch(whole.view_mut().step_by(Last, -2)?.into_strided())?;
    let expected = Tensor::from_fn(shape, |[a, b, c, d, e]| match e % 2 {
        1 => [a, b, c, d, (69 - e) / 2].map(|at| at as u32 + 1),
        _ => [0; 5],
    })?;
    assert!(whole.to_host()?.into_vec() == expected.as_slice());
    Ok(())
}

pub fn arguments_arrive_whatever_their_alignment<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let rows = on.upload(&Tensor::from_vec(vec![1i16, 2, 3, 4, 5, 6], (3usize, Const::<2>))?)?;
    let (matrix, mut out) = (rows.view().transpose().try_into_layout()?, on.zeros(())?);
    let (pixel, wide) = (Rgb { r: 1, g: 2, b: 200 }, Wide([0.0, 0.0, 0.0, 1e100]));
    probes::arguments::launch(-7, pixel, f16::from_f32(1.5), wide, matrix, out.view_mut())?;
    assert_eq!(out.to_host()?.into_vec(), [[-7.0, 200.0, 1.5, 1e100, 6.0]]);
    Ok(())
}

pub fn outputs_of_two_shapes_are_refused<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (table, index) = (on.upload(&Tensor::full((1usize,), 1.0)?)?, on.zeros((3usize,))?);
    let mut out = on.zeros((4usize,))?;
    let error = probes::look_up::launch(table.view(), index.view(), out.view_mut()).unwrap_err();
    assert_eq!(error.to_string(), "look_up: shapes [3] and [4] do not match");
    assert_eq!(out.to_host()?.into_vec(), [0.0; 4]);
    Ok(())
}

pub fn a_thread_owns_its_row<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let rows = Tensor::from_fn((300usize, 2usize), |[y, x]| ((y + 1) * (x + 3)) as f32)?;
    let mut rows = on.upload_pitched(&rows)?;
    safe::normalise_rows::launch(rows.view_mut())?;
    assert_eq!(rows.to_host()?.into_vec(), [0.6, 0.8].repeat(300));
    safe::normalise_rows::launch(on.upload_pitched(&Tensor::zeros((3usize, 0usize))?)?.view_mut())
}

pub fn atomics_lose_no_update<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (values, mut counts) = (noise::<u8, _>((70usize, 90usize))?, on.zeros(extents![256])?);
    safe::histogram::launch(on.upload(&values)?.view(), counts.view_mut())?;
    let mut expected = [0; 256];
    values.iter().for_each(|&value| expected[usize::from(value)] += 1);
    assert_eq!(counts.to_host()?.into_vec(), expected);

    let (values, four) = (noise::<i32, _>((2000usize,))?, extents![4]);
    let (mut integers, mut singles, mut doubles) =
        (on.zeros(four)?, on.zeros(four)?, on.zeros(four)?);
    let input = on.upload(&values)?;
    probes::extremes::launch(
        input.view(),
        integers.view_mut(),
        singles.view_mut(),
        doubles.view_mut(),
    )?;
    let expected = [values.iter().sum(), -99, 99, values.iter().sum()];
    assert_eq!(integers.to_host()?.into_vec(), expected);
    assert_eq!(singles.to_host()?.into_vec(), expected.map(|value| value as f32));
    assert_eq!(doubles.to_host()?.into_vec(), expected.map(f64::from));
    Ok(())
}

pub fn half_floats_round_to_nearest_even<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    // Each sign and exponent, on and beside the ties of both types.
    let lows = [0, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x1_8000, 0x7f_ffff];
    let bits = (0..512).flat_map(|high| lows.map(|low| high << 23 | low));
    let values: Vec<_> = bits.map(f32::from_bits).collect();
    let shape = (values.len(),);
    let input = on.upload(&Tensor::from_vec(values.clone(), shape)?)?;
    let (mut narrow, mut wide) = (on.zeros(shape)?, on.zeros(shape)?);
    probes::halves::launch(input.view(), narrow.view_mut(), wide.view_mut())?;
    for ((value, narrow), wide) in
        values.into_iter().zip(narrow.to_host()?.into_vec()).zip(wide.to_host()?.into_vec())
    {
        let (half, brain) = (f16::from_f32(value), bf16::from_f32(value));
        if value.is_nan() {
            assert!(wide.iter().all(|wide| wide.is_nan()));
        } else {
            assert_eq!(narrow, [half.to_bits(), brain.to_bits()], "{value:e}");
            assert_eq!(wide, [half.to_f32(), brain.to_f32()], "{value:e}");
        }
    }
    Ok(())
}

pub fn math_agrees_with_std<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let values = Tensor::from_fn((200usize,), |[at]| 0.25 * (at + 1) as f32)?;
    let mut out = on.zeros(values.shape())?;
    probes::math::launch(on.upload(&values)?.view(), out.view_mut())?;
    for (&x, found) in values.iter().zip(out.to_host()?.into_vec()) {
        let exact = [x.sqrt(), x.floor(), x.ceil(), x.trunc(), x.mul_add(3.0, 0.5), x.round()];
        let close = [x.exp(), x.ln(), x.sin(), x.cos(), x.tanh(), x.powf(1.5), x.atan2(2.0)];
        assert_eq!(found[..6], exact);
        assert!(close.iter().zip(&found[6..]).all(|(a, b)| (a - b).abs() <= 1e-6 * a.abs()), "{x}");
    }
    Ok(())
}

pub fn shuffles_move_whole_elements<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let mut out = on.zeros((64usize,))?;
    // SAFETY: it is one block of two warps.
    unsafe { probes::shuffles::launch(Grid::new([1], [16, 2, 2]), out.view_mut()) }?;
    for (own, found) in (0u8..).zip(out.to_host()?.into_vec()) {
        let lane = own % 32;
        let (up, down) =
            (if lane < 3 { own } else { own - 3 }, if lane > 28 { own } else { own + 3 });
        assert_eq!(found, [own - lane + 5, up, down, own ^ 9].map(|r| Rgb { r, g: 7, b: !r }));
    }
    Ok(())
}

pub fn a_block_sums_through_shared_memory<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let values = Tensor::from_fn((200usize,), |[at]| (at as i64 - 50) << 33)?;
    let (input, mut total) = (on.upload(&values)?, on.zeros(())?);
    // SAFETY: a block is a row of three warps.
    unsafe { sum::launch(Grid::covering([200], [96]), (3,), input.view(), total.view_mut()) }?;
    assert_eq!(total.to_host()?.into_vec(), [values.iter().sum::<i64>()]);
    Ok(())
}

pub fn shared_arrays_lie_apart_and_can_be_large<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    // 60 kB is above what a kernel gets without asking, and within what every GPU has.
    let width = 20_000usize;
    let rows = Tensor::from_fn((2usize, width), |[y, x]| Rgb {
        r: y as u8,
        g: x as u8,
        b: (x >> 8) as u8,
    })?;
    let (mut pixels, mut counts) = (on.upload(&rows)?, on.zeros((2usize,))?);
    // SAFETY: the grid and the blocks have one axis.
    unsafe {
        probes::reverse::launch(
            Grid::new([2], [50]),
            (width,),
            pixels.view_mut(),
            counts.view_mut(),
        )
    }?;
    assert!(pixels.to_host()?.into_vec() == rows.view().flip(Last).to_vec());
    assert_eq!(counts.to_host()?.into_vec(), [50, 50]);
    Ok(())
}

pub fn a_bad_grid_names_the_limit<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let (values, mut total) = (on.zeros((1usize,))?, on.zeros(())?);
    let mut refusal = |grid, warps: usize| {
        // SAFETY: no thread runs.
        unsafe { sum::launch(grid, (warps,), values.view(), total.view_mut()) }
            .unwrap_err()
            .to_string()
    };
    let fine = Grid::new([1], [32]);
    assert_eq!(
        refusal(Grid::new([1, 65_536], [32]), 1),
        "sum: 65536 blocks along y, but the limits are 0 to 65535"
    );
    assert!(refusal(Grid::new([1], [64, 32]), 1).contains("2048 threads in a block"));
    assert!(refusal(Grid::covering([5], [0]), 1).contains("0 threads along x"));
    assert!(refusal(fine, 1 << 20).contains("8388608 bytes of shared memory"));
    assert!(refusal(fine, usize::MAX).contains("overflows"));
    Ok(())
}

pub fn small_tensors_are_parameters_fields_and_elements<M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let pose = [[0, -1, 0, 10], [1, 0, 0, 20], [0, 0, 1, 30], [0, 0, 0, 1]];
    let pose = Inline::matrix(pose).cast().eval_inline()?;
    let surfels = [2.0, 0.0].map(|width| safe::Surfel {
        at: Inline::vector([1.0, 2.0, 3.0]),
        tangents: Inline::matrix([[0.0, width, 0.0], [0.0, 0.0, 4.0]]),
    });
    let (surfels, mut out) = (on.upload(&Tensor::from(surfels.to_vec()))?, on.zeros((2usize,))?);
    safe::place::launch(pose, surfels.view(), out.view_mut())?;
    let expected = [1.0, 0.0].map(|y| Inline::matrix([[8.0, 21.0, 33.0], [0.0, y, 0.0]]));
    assert_eq!(out.to_host()?.into_vec(), expected);
    Ok(())
}

pub fn each_thread_solves_its_own_system<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let values = noise::<f32, _>(extents![6, 6])?.eval_inline()?;
    let definite = values.product(values.transpose()) + Matrix::<f32, 6, 6>::identity() * 1e4;
    let (b, systems) = (values.row(0), vec![definite, -definite, Inline::full(0.1)]);
    let mut x = on.zeros((3usize,))?;
    safe::solve::launch(on.upload(&Tensor::from(systems))?.view(), b, x.view_mut())?;
    let x = x.to_host()?.into_vec();
    for found in [x[0][0], x[0][1], -x[1][0]] {
        assert!((definite.product(found) - b).magnitude() < 1e-5 * b.magnitude(), "{found}");
    }
    assert_eq!([x[1][1], x[2][0], x[2][1]], [Vector::<f32, 6>::zeros(); 3]);
    Ok(())
}
