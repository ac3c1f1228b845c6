//! The time of a call on the GPU.

use anyhow::Result;
use tenspan_benches::median;
use tenspan_cuda::Gpu;

const CALLS: usize = 10;

/// The median time of a call, after a warm-up. It includes what the host takes to queue it.
pub fn time(gpu: &Gpu, mut call: impl FnMut() -> tenspan::Result<()>) -> Result<f64> {
    let mut times = vec![];
    for _ in 0..10 {
        let start = gpu.stream().record()?;
        (0..CALLS).try_for_each(|_| call())?;
        times.push(gpu.stream().record()?.since(&start)?.as_secs_f64() / CALLS as f64);
    }
    Ok(median(times.split_off(1)))
}
