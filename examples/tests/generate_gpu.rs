//! `generate`'s model on a GPU, with seeded weights.

use tenspan::Result;
use tenspan_cuda::prelude::*;
use tenspan_examples::generate::{
    Batch, Decoder, Logits, Model, Sampling, Seq, Tokens, VOCABULARY, sample,
};

const STEPS: usize = 6;

fn prompts(batch: usize) -> Result<Tokens> {
    Tensor::from_fn((Batch(batch), Seq(9)), |[text, at]| (1001 * text + 37 * at) as i64)
}

/// Replays a graph beside the host's steps in `f32`.
fn follows_the_host<T: Float>(tolerance: f32) -> Result<()> {
    let gpu = Gpu::open(0)?;
    let (model, reference) = (Model::<T, _>::seeded(&gpu)?, Model::<f32, _>::seeded(&Host)?);
    for batch in [1, 8] {
        let prompts = prompts(batch)?;
        let mut host = Decoder::start(&Host, &reference, &prompts, 256, Sampling::Greedy)?;
        let decoder = Decoder::start(&gpu, &model, &prompts, 256, Sampling::Greedy)?;
        let mut graph = gpu.record(decoder, Decoder::step)?;
        for step in 0..=STEPS {
            if step > 0 {
                graph.replay().and(host.step())?;
            }
            let logits = graph.tensors().logits.to_host()?;
            let gap = (logits.cast::<f32>() - &host.logits).abs().max(..)?.item()?;
            println!("batch {batch}, step {step}: the logits differ by up to {gap:e}");
            assert!(gap < tolerance);
            // Near ties may fall either way, so the host follows the GPU's choice.
            host.tokens = graph.tensors().tokens.to_host()?;
            assert_eq!(host.tokens, logits.argmax(Last)?);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn f32_logits_follow_the_host() -> Result<()> {
    follows_the_host::<f32>(1e-4)
}

#[test]
#[ignore = "needs a GPU"]
fn f16_logits_follow_the_host() -> Result<()> {
    follows_the_host::<f16>(2e-2)
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_has_the_bits_of_an_eager_step() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let model = Model::<f16, _>::seeded(&gpu)?;
    for batch in [1, 8] {
        let start = || Decoder::start(&gpu, &model, &prompts(batch)?, 256, Sampling::TopK(7));
        let (mut graph, mut eager) = (gpu.record(start()?, Decoder::step)?, start()?);
        for step in 0..STEPS {
            graph.replay().and(eager.step())?;
            let replayed = graph.tensors();
            assert!(replayed.logits.to_host()? == eager.logits.to_host()?, "step {step}");
            assert_eq!(replayed.tokens.to_host()?, eager.tokens.to_host()?);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_seed_draws_the_tokens_that_it_draws_on_the_host() -> Result<()> {
    fn draws<M: Space>(on: &impl Machine<M>, seed: u64) -> Result<Tensor<i64, shape![Batch]>> {
        let mut logits: Logits<f16, M> = on.zeros_pitched(extents![Batch(8), { VOCABULARY }])?;
        logits.assign((M::uniform::<f32, _, _>(logits.shape(), 1u64) * 900.0).cast())?;
        let mut tokens = on.zeros((Batch(8),))?;
        sample(&logits, &on.upload(&Tensor::full((), seed)?)?, &mut tokens)?;
        tokens.to_host()
    }
    let gpu = Gpu::open(0)?;
    for seed in 0..8 {
        assert_eq!(draws(&gpu, seed)?, draws(&Host, seed)?);
    }
    assert_ne!(draws(&gpu, 0)?, draws(&gpu, 1)?);
    Ok(())
}
