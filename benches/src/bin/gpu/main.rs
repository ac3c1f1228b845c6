//! Benchmarks on the first GPU.
//!
//! `gpu CASES.jsonl [--json]` times and checks a case file, and `gpu --verify CASES.jsonl` only
//! checks it. `gpu --MODE [--json]` runs one of [`MODES`].

mod allocation;
mod baseline;
mod cases;
mod collectives;
mod latency;
mod launch;
mod products;
mod tiles;
mod timing;
mod transfers;
mod views;

use anyhow::{Result, bail};
use tenspan_benches::read_cases;
use tenspan_cuda::Gpu;

type Mode = fn(&Gpu, bool) -> Result<()>;

const MODES: &[(&str, Mode)] = &[
    ("--allocation", allocation::run),
    ("--transfers", transfers::run),
    ("--latency", latency::run),
    ("--first-use", latency::first_use),
    ("--launch", launch::run),
    ("--products", products::run),
    ("--tiles", tiles::run),
    ("--views", views::run),
    ("--collectives", collectives::run),
];

fn main() -> Result<()> {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let json = arguments.extract_if(.., |argument| argument == "--json").count() > 0;
    match &arguments[..] {
        [path] if !path.as_encoded_bytes().starts_with(b"-") => {
            let cases = read_cases(path.as_ref())?;
            cases::run(&Gpu::open(0)?, &cases, json)
        }
        [flag, path] if flag == "--verify" => {
            let cases = read_cases(path.as_ref())?;
            cases::verify(&Gpu::open(0)?, &cases)
        }
        [name] if let Some((_, run)) = MODES.iter().find(|mode| name == mode.0) => {
            run(&Gpu::open(0)?, json)
        }
        _ => {
            let modes: Vec<_> = MODES.iter().map(|mode| mode.0).collect();
            bail!("the arguments are: ([--verify] CASES.jsonl | {}) [--json]", modes.join(" | "))
        }
    }
}
