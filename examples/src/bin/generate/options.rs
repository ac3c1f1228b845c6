//! The command line.

use std::ffi::OsString;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use lexopt::prelude::*;
use tenspan_examples::generate::{DEFAULT_MODEL, Sampling, TOP_K};
use tenspan_examples::show;

const DEFAULT_TOKENS: usize = 50;

pub struct Options {
    pub model: String,
    pub tokens: usize,
    pub sampling: Sampling,
    pub prompt: String,
}

impl Options {
    /// Gives `None` after printing the help.
    pub fn parse() -> Result<Option<Self>> {
        let (mut model, mut tokens) = (DEFAULT_MODEL.to_owned(), DEFAULT_TOKENS);
        let (mut seed, mut is_greedy, mut prompt) = (0, false, None);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("model") => model = parser.value()?.string()?,
                Long("tokens") => tokens = number("--tokens", parser.value()?)?,
                Long("seed") => seed = number("--seed", parser.value()?)?,
                Long("greedy") => is_greedy = true,
                Short('h') | Long("help") => return show(&help()).map(|()| None),
                Value(text) if prompt.is_none() => prompt = Some(text.string()?),
                Value(_) => bail!("there is more than one prompt; put quotes around it"),
                _ => bail!("{}; see --help", argument.unexpected()),
            }
        }
        let sampling = if is_greedy { Sampling::Greedy } else { Sampling::TopK(seed) };
        let prompt = prompt.context("there is no prompt; see --help")?;
        Ok(Some(Self { model, tokens, sampling, prompt }))
    }
}

fn number<T: FromStr>(option: &str, value: OsString) -> Result<T> {
    (value.to_str().and_then(|text| text.parse().ok()))
        .with_context(|| format!("{option} takes a whole number of 0 or more, not {value:?}"))
}

fn help() -> String {
    format!(
        "Continues a text with GPT-2, on a GPU if there is one.

Usage: generate [OPTIONS] PROMPT

  --model NAME_OR_FOLDER  a name on the Hugging Face hub, or a folder with model.safetensors
                          and tokenizer.json [default: {DEFAULT_MODEL}]
  --tokens N              the most tokens to add [default: {DEFAULT_TOKENS}]
  --seed N                seeds the draws among the {TOP_K} likeliest tokens [default: 0]
  --greedy                always takes the likeliest token
  -h, --help              prints this
"
    )
}
