//! Tests that download distilgpt2.

use std::process::Command;

use anyhow::Result;
use tenspan::npy;
use tenspan::prelude::*;
use tenspan_examples::generate::{
    Batch, DEFAULT_MODEL, Decoder, Model, Sampling, Seq, VOCABULARY, locate,
};

/// "The capital of France is"
const PROMPT: [i64; 5] = [464, 3139, 286, 4881, 318];
const STEPS: usize = 4;

#[test]
#[ignore = "needs the hub, and Python with NumPy and safetensors"]
fn logits_match_numpy_after_the_prompt_and_each_step() -> Result<()> {
    let (weights, folder) = (locate(DEFAULT_MODEL, "model.safetensors")?, tempfile::tempdir()?);
    let file = folder.path().join("logits.npy");
    let mut python = Command::new("python3");
    python.arg("tests/generate/reference.py").arg(&weights).args(PROMPT.map(|it| it.to_string()));
    python.args(["--steps", &STEPS.to_string(), "--logits"]).arg(&file);
    assert!(python.status()?.success());
    let expected: Tensor<f32, shape![{ STEPS + 1 }, { VOCABULARY }]> = npy::load(file)?;

    let model = Model::<f32, _>::load(&Host, &weights)?;
    let prompts = Tensor::from_vec(PROMPT.into(), (Batch(1), Seq(PROMPT.len())))?;
    let mut decoder = Decoder::start(&Host, &model, &prompts, 16, Sampling::Greedy)?;
    for step in 0..=STEPS {
        if step > 0 {
            decoder.step()?;
        }
        let gap = (&decoder.logits - expected.at(step)).abs().max(..)?.item()?;
        println!("step {step}: the logits differ by up to {gap:e}");
        assert!(gap < 1e-3);
    }
    Ok(())
}
