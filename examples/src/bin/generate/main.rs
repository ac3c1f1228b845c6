//! Continues a text with GPT-2, on a GPU if there is one.
//!
//! `cargo run --release -p tenspan-examples --bin generate -- "Once upon a time"`

mod options;

use std::process::ExitCode;

use anyhow::{Context, Error, Result, ensure};
use options::Options;
use tenspan_cuda::prelude::*;
use tenspan_examples::generate::{Batch, Decoder, END_OF_TEXT, MAX_TOKENS, Model, Seq, locate};
use tenspan_examples::show;
use tokenizers::{DecodeOptions, EncodeOptions, Tokenizer};

fn main() -> ExitCode {
    tenspan_examples::finish(run())
}

fn run() -> Result<()> {
    let Some(options) = Options::parse()? else { return Ok(()) };
    match Gpu::open_checked(0) {
        Ok(gpu) => generate::<f16, _>(&gpu, &format!("{}, in f16", gpu.name()), &options),
        Err(why) => generate::<f32, _>(&Host, &format!("the host, in f32 ({why})"), &options),
    }
}

fn generate<T: Float, M: Space>(
    on: &impl Recorder<M>,
    name: &str,
    options: &Options,
) -> Result<()> {
    let (tokenizer, prompt) = tokenize(options)?;
    let model = Model::<T, M>::load(on, &locate(&options.model, "model.safetensors")?)
        .context("cannot load GPT-2 of width 768")?;
    eprintln!("running on {name}");

    let prompts = Tensor::from_fn((Batch(1), Seq(prompt.len())), |[_, at]| prompt[at].into())?;
    let room = prompt.len() + options.tokens;
    let decoder = Decoder::start(on, &model, &prompts, room, options.sampling)?;
    // On a GPU, this makes the whole step one graph.
    let mut step = on.record(decoder, Decoder::step).map_err(tenspan::Error::from)?;

    // A token can end inside a character. The stream holds such bytes back for the next token.
    let mut text = tokenizer.decode_stream(prompt, DecodeOptions::default());
    show(&options.prompt)?;
    for count in 0..options.tokens {
        if count > 0 {
            step.replay()?;
        }
        let token = step.tensors().tokens.to_host()?[0] as u32;
        if token == END_OF_TEXT {
            break;
        }
        show(&text.step(&[token]).map_err(Error::from_boxed)?.unwrap_or_default())?;
    }
    show("\n")
}

/// Loads the tokenizer, and gives it with the prompt's tokens if those fit the model.
fn tokenize(options: &Options) -> Result<(Tokenizer, Vec<u32>)> {
    let path = locate(&options.model, "tokenizer.json")?;
    let tokenizer = (tokenizers::from_file(&path).map_err(Error::from_boxed))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let encoded = tokenizer.encode(options.prompt.as_str(), &EncodeOptions::default()).wait();
    let prompt = encoded.map_err(Error::from_boxed)?[0].ids().to_vec();

    let (len, more) = (prompt.len(), options.tokens);
    ensure!(len > 0, "the prompt is empty");
    ensure!(
        len.saturating_add(more) <= MAX_TOKENS,
        "the prompt's {len} tokens and {more} new ones are more than GPT-2's {MAX_TOKENS}"
    );
    Ok((tokenizer, prompt))
}
