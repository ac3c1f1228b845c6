//! The program, on small folders of its own.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tenspan::prelude::*;
use tenspan::safetensors::Writer;
use tenspan_examples::generate::VOCABULARY;

/// Makes one token of each "a".
pub const TOKENIZER: &str = r#"{
    "version": "1.0", "added_tokens": [],
    "model": { "type": "BPE", "vocab": { "a": 0 }, "merges": [] }
}"#;

pub fn generate(model: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_generate"));
    command.arg("--model").arg(model).args(arguments);
    command
}

#[track_caller]
fn fails(model: &Path, arguments: &[&str], text: &str) {
    says(&mut generate(model, arguments), text);
}

/// Holds that the program fails with one line, which has `text` in it.
#[track_caller]
pub fn says(command: &mut Command, text: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains(text) && message.lines().count() == 1, "{message:?}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}

#[test]
fn help_needs_no_model() {
    let output = generate("./absent".as_ref(), &["--help"]).output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8(output.stdout).unwrap().contains("Usage: generate"));
}

#[test]
fn a_closed_pipe_gets_one_line() -> Result<()> {
    let (_, writer) = std::io::pipe()?;
    says(generate("./absent".as_ref(), &["-h"]).stdout(writer), "cannot write to standard output");
    Ok(())
}

#[test]
fn a_wrong_command_line_gets_one_line() {
    let model = "./absent".as_ref();
    fails(model, &[], "there is no prompt");
    fails(model, &["a", "a"], "more than one prompt");
    fails(
        model,
        &["--tokens", "many", "a"],
        "--tokens takes a whole number of 0 or more, not \"many\"",
    );
    fails(model, &["--fast", "a"], "invalid option '--fast'");
}

#[test]
fn a_wrong_file_or_prompt_gets_one_line() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let model = folder.path();
    let missing = |file| format!("there is no file {}", model.join(file).display());
    fails(model, &["a"], &missing("tokenizer.json"));
    std::fs::write(model.join("tokenizer.json"), "{")?;
    fails(model, &["a"], "cannot read");

    std::fs::write(model.join("tokenizer.json"), TOKENIZER)?;
    fails(model, &[""], "the prompt is empty");
    let long = "a".repeat(1000);
    fails(
        model,
        &["--tokens", "25", &long],
        "1000 tokens and 25 new ones are more than GPT-2's 1024",
    );
    fails(model, &["--tokens", &usize::MAX.to_string(), "a"], "more than GPT-2's 1024");
    fails(model, &["--tokens", "24", &long], &missing("model.safetensors"));

    let narrow = Tensor::<f32, _>::zeros((VOCABULARY, 4))?;
    Writer::new().tensor("wte.weight", &narrow).save(model.join("model.safetensors"))?;
    fails(model, &["a"], "[50257, 768], found f32 [50257, 4]");
    Ok(())
}
