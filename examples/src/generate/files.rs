//! Finding a model's files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hf_hub::{Cache, CacheRepo};
use indicatif::{ProgressBar, ProgressStyle};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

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
    let cache = Cache::from_env().model(model.to_owned());
    if let Some(path) = cache.get(file) {
        return Ok(path);
    }
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    let url = format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
    download(&url, &cache, file)
        .with_context(|| format!("{model:?} is no folder, and downloading {url} failed"))
}

fn download(url: &str, cache: &CacheRepo, file: &str) -> Result<PathBuf> {
    let client = client();
    // The cache has a folder for each commit, which the hub names before it redirects.
    let head = client.head(url).config().max_redirects(0).build().call()?;
    let commit = (head.headers().get("x-repo-commit").and_then(|it| it.to_str().ok()))
        .filter(|it| it.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .context("the answer names no commit; has the model a new name?")?;
    let folder = cache.pointer_path(commit);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;

    let body = client.get(url).call()?.into_body();
    let bar = (body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new))
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?)
        .with_message(file.to_owned());
    // Only a whole file gets its name. Two runs at once write the same bytes, so neither truncates.
    let (partial, path) = (folder.join(format!("{file}.part")), folder.join(file));
    let mut output = File::options().write(true).create(true).truncate(false).open(&partial)?;
    std::io::copy(&mut bar.wrap_read(body.into_reader()), &mut output)?;
    fs::rename(partial, &path)?;
    cache.create_ref(commit)?;
    Ok(path)
}

/// It trusts the system's certificates, and takes its proxy from the environment.
#[allow(deprecated, reason = "`ring` has no post-quantum key exchange, and these files are public")]
fn client() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let timeout = Some(Duration::from_secs(30));
    Agent::config_builder().tls_config(tls.build()).timeout_connect(timeout).build().into()
}
