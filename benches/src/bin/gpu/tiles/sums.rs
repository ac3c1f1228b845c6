//! The 27 sums of a step of ICP, through a `Total` and in C++.

use anyhow::Result;
use tenspan::small::{Matrix, Vector};
use tenspan_cuda::kernel::{Grid, In, Kernel, Out};
use tenspan_cuda::prelude::*;
use tenspan_test_kernels::totals::{Sample, normal_equations};

use super::{Timed, time};

const HEIGHT: usize = 2160;
const WIDTH: usize = 3840;
const CAMERA: [f32; 4] = [3000.0, 3000.0, 1919.5, 1079.5];
const POSE: [[f32; 4]; 3] =
    [[1.0, 0.0, 0.002, 0.003], [0.0, 1.0, 0.0, -0.002], [-0.002, 0.0, 1.0, 0.01]];

type Frame = In<[f32; 4], shape![_, _]>;
type Twin = Kernel<(Frame, Frame, Frame, Frame, [[f32; 4]; 3], [f32; 4], Out<f32, shape![27]>)>;

pub fn run(gpu: &Gpu) -> Result<Timed> {
    let (mut random, shape) = (fastrand::Rng::with_seed(1), (HEIGHT, WIDTH));
    let sample =
        |value, is_valid: bool| Sample { value: Vector::new(value), is_valid: is_valid.into() };
    let vertices = Tensor::from_fn(shape, |[y, x]| {
        let z = 2.0 + 0.01 * random.f32();
        sample(
            [(x as f32 - CAMERA[2]) / CAMERA[0] * z, (y as f32 - CAMERA[3]) / CAMERA[1] * z, z],
            true,
        )
    })?;
    let normals = Tensor::from_fn(shape, |_| {
        sample([0.2 * random.f32(), 0.2 * random.f32(), -1.0], random.u8(..) > 4)
    })?;
    let maps = [
        gpu.upload(&vertices)?,
        gpu.upload(&normals)?,
        gpu.upload(&vertices)?,
        gpu.upload(&normals)?,
    ];
    let [a, b, c, d] = maps.each_ref().map(|map| map.view());
    let (mut ours, mut theirs) = (gpu.zeros(extents![27])?, gpu.zeros(extents![27])?);
    let seconds = time(gpu, || {
        normal_equations::launch(a, b, c, d, Matrix::new(POSE), CAMERA, ours.view_mut())
    })?;

    let twin = Twin::compile(gpu, include_str!("sums.cu"), "normal_equations")?;
    let [a, b, c, d] = [a, b, c, d].map(|map| map.unpack::<f32, 4>().pack::<[f32; 4]>());
    // C++ gets the best of several numbers of rows for each thread.
    let mut peer = f64::INFINITY;
    for rows in [4, 8, 16, 32] {
        let grid = Grid::covering([WIDTH, HEIGHT.div_ceil(rows)], [32, 8]);
        peer = peer.min(time(gpu, || {
            theirs.fill(0.0)?;
            // SAFETY: the maps have one shape, the block is 32 by 8, and the sums are added atomically.
            unsafe { twin.launch_on(grid, (a, b, c, d, POSE, CAMERA, &mut theirs)) }
        })?);
    }
    let error = (&ours - &theirs).abs().max(..)?.item()?;
    Ok(Timed {
        seconds,
        peer: Some(peer),
        correct: error < 1e-4 * theirs.abs().max(..)?.item()? && error.is_finite(),
    })
}
