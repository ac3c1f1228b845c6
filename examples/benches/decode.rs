//! Times a decode step of `generate` on a GPU, in `f16` with seeded weights.
//!
//! `decode.py` does the same in PyTorch, and prints the same columns.

use std::time::Instant;

use tenspan::Result;
use tenspan_cuda::prelude::*;
use tenspan_examples::generate::{Batch, Decoder, Model, Sampling, Seq};

const PROMPT: usize = 128;
const ROOM: usize = 256;
const STEPS: usize = 100;

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let model = Model::<f16, _>::seeded(&gpu)?;
    println!("{}: µs a step", gpu.name());
    println!("{:22} {:>6} {:>6} {:>6}", "", "median", "least", "queued");
    for (name, sampling) in [("greedy", Sampling::Greedy), ("top-k", Sampling::TopK(0))] {
        for batch in [1, 8] {
            let token = |[text, at]: [usize; 2]| (1001 * text + 37 * at) as i64;
            let prompts = Tensor::from_fn((Batch(batch), Seq(PROMPT)), token)?;
            // The µs of a step, from each group of so many steps and one wait.
            let time = |group: usize| -> Result<Vec<f64>> {
                let decoder = Decoder::start(&gpu, &model, &prompts, ROOM, sampling)?;
                let mut step = gpu.record(decoder, Decoder::step)?;
                step.replay().and(gpu.synchronize())?;
                let mut times = Vec::new();
                for _ in 0..STEPS / group {
                    let start = Instant::now();
                    (0..group).try_for_each(|_| step.replay()).and(gpu.synchronize())?;
                    times.push(start.elapsed().as_secs_f64() * 1e6 / group as f64);
                }
                times.sort_by(f64::total_cmp);
                Ok(times)
            };
            let (alone, queued) = (time(1)?, time(STEPS)?[0]);
            let (case, median) = (format!("tenspan {name} batch {batch}"), alone[STEPS / 2]);
            println!("{case:22} {median:6.0} {:6.0} {queued:6.0}", alone[0]);
        }
    }
    Ok(())
}
