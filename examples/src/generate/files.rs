//! Finding a model's files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFResult, split_id};
use indicatif::{ProgressBar, ProgressStyle};

/// GPT-2 with six blocks, in 353 MB.
pub const DEFAULT_MODEL: &str = "distilbert/distilgpt2";

/// The path of one file of `model`, which is a folder or a name on the Hugging Face hub.
///
/// A download shows a progress bar, and stays in the hub's cache for the next run.
pub fn locate(model: &str, file: &str) -> Result<PathBuf> {
    let folder = Path::new(model);
    if folder.exists() || folder.is_absolute() || model.starts_with('.') {
        let path = folder.join(file);
        ensure!(path.is_file(), "there is no file {}", path.display());
        return Ok(path);
    }
    // The error's text already holds its causes, which would be printed again.
    (from_hub(model, file).map_err(|error| anyhow!("{error}")))
        .with_context(|| format!("{model} is no folder, and the hub did not give its {file}"))
}

fn from_hub(model: &str, file: &str) -> HFResult<PathBuf> {
    let (owner, name) = split_id(model);
    let repository = HFClientSync::new()?.model(owner, name);
    let request = || repository.download_file().filename(file);
    request().local_files_only(true).send().or_else(|_| request().progress(Bar::new(file)).send())
}

struct Bar(ProgressBar);

impl Bar {
    fn new(file: &str) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
        let style = style.expect("the template is valid");
        Self(ProgressBar::no_length().with_style(style).with_message(file.to_owned()))
    }
}

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.set_length(*total_bytes),
            DownloadEvent::Progress { files } => {
                files.iter().for_each(|file| self.0.set_position(file.bytes_completed));
            }
            DownloadEvent::AggregateProgress { bytes_completed, .. } => {
                self.0.set_position(*bytes_completed);
            }
            DownloadEvent::Complete => self.0.finish_and_clear(),
        }
    }
}
