//! A long run of changing sizes, graphs, streams, kernels and handles.

use fastrand::Rng;
use tenspan::Result;
use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

use crate::leaks::{launch, store};
use crate::ran_alone;
use crate::usage::Usage;

const WARM_UP: u32 = 2000;
const ROUNDS: u32 = 10_000;
/// How far each memory may grow after the warm-up.
const BOUND: Usage = Usage { host: 32.0, locked: 16.0, device: 64.0 };

#[test]
#[ignore = "needs a GPU"]
fn slow_ten_thousand_rounds_end_where_they_started() -> Result<()> {
    if ran_alone() {
        return Ok(());
    }
    let (gpu, mut random) = (Gpu::open(0)?, Rng::with_seed(1));
    let one = gpu.upload(&Tensor::from_fn((), |_| 1f32)?)?;
    (0..WARM_UP).try_for_each(|index| round(index, &one, &mut random))?;
    let start = Usage::of(&gpu)?;
    for index in 1..=ROUNDS {
        round(WARM_UP + index, &one, &mut random)?;
        if index.is_multiple_of(ROUNDS / 4) {
            start.assert_growth_within(&gpu, BOUND);
        }
    }
    Ok(())
}

fn round(index: u32, one: &DeviceTensor<f32, ()>, random: &mut Rng) -> Result<()> {
    let (gpu, len) = (Gpu::open(0)?, (20.0 * random.f64()).exp2() as usize + 1);
    let side = gpu.with_stream(&gpu.new_stream()?)?;

    // The host never waits for this stream, which reads a tensor that outlives the round.
    let staged = side.zeros_pinned::<f32, _>((len,))?;
    let x = (&side.upload(&staged)? + one).eval()?;
    drop(staged);

    let mut buffer = Buffer::<u8, Mapped>::new(&gpu);
    (1..=3).try_for_each(|step| buffer.resize(step * len))?;

    let [m, n, k] = [8, 8, 256].map(|step| step * random.usize(1..=8));
    let tensors = (x, gpu.zeros::<f32, _>((m, k))?, gpu.zeros::<f32, _>((k, n))?);
    let failed = Graph::capture(&gpu, tensors, |(x, ..)| x.download().map(drop));
    let mut graph = Graph::capture(&gpu, failed.unwrap_err().value, |(x, a, b)| {
        a.fill(1.0).and(b.fill(2.0))?;
        Ok((x.sum(..)?, a.matmul(&*b)?))
    })?;
    let (sum, product) = graph.replay()?;
    assert_eq!((sum.item()?, product.download()?[[m - 1, n - 1]]), (len as f32, 2.0 * k as f32));

    if index.is_multiple_of(6) {
        let mut out = gpu.zeros(extents![1])?;
        launch(&store(&gpu, index)?, &mut out)?;
        assert_eq!(out.download()?[0], index);
    }
    Ok(())
}
