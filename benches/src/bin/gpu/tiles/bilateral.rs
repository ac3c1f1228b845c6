//! A bilateral filter in safe Rust with the accurate `exp`, beside C++ with `expf`.

use anyhow::Result;
use tenspan_cuda::kernel::{Grid, In, Kernel, Out};
use tenspan_cuda::prelude::*;
use tenspan_test_kernels::filter::bilateral;

use super::Timed;

const HEIGHT: usize = 2160;
const WIDTH: usize = 3840;
const SPATIAL: f32 = 0.025;
const TONAL: f32 = 0.0005;

type Frame = shape![_, _];
type Twin = Kernel<(In<u16, Frame, Pitched>, f32, f32, Out<u16, Frame, Pitched>)>;

pub fn run(gpu: &Gpu) -> Result<Timed> {
    let (mut random, shape) = (fastrand::Rng::with_seed(1), (HEIGHT, WIDTH));
    // Noisy depths in millimetres, with a step between squares.
    let depth = |[y, x]: [usize; 2]| 1000 + 300 * ((y / 50 + x / 50) % 3) as u16 + random.u16(..60);
    let frame = gpu.upload_pitched(&Tensor::from_fn(shape, depth)?)?;
    let (mut ours, mut theirs) = (gpu.zeros_pitched(shape)?, gpu.zeros_pitched(shape)?);
    let twin = Twin::compile(gpu, include_str!("bilateral.cu"), "bilateral")?;
    let grid = Grid::covering([WIDTH, HEIGHT], [32, 8]);

    let rust =
        super::time(gpu, || bilateral::launch(frame.view(), SPATIAL, TONAL, ours.view_mut()))?;
    // SAFETY: the frames have one shape, the kernel checks each index against it, and each thread
    // writes its own pixel.
    let cpp = super::time(gpu, || unsafe {
        twin.launch_on(grid, (&frame, SPATIAL, TONAL, &mut theirs))
    })?;
    let (ours, theirs) = (ours.download()?, theirs.download()?);
    let correct = ours.iter().zip(theirs.iter()).all(|(&a, &b)| a.abs_diff(b) <= 1);
    Ok(Timed { seconds: rust, peer: Some(cpp), correct })
}
