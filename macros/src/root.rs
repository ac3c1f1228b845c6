//! The path by which generated code reaches tenspan.

use std::path::Path as FilePath;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use proc_macro2::{Ident, Span};
use syn::{Path, parse_quote};

use crate::manifest::Manifest;

const PACKAGE: &str = "tenspan";

/// `::tenspan`, or the name that the user's manifest gives it.
pub fn root() -> Path {
    // tenspan calls itself `tenspan` too, and a build without Cargo has no manifest.
    let name = given_name().unwrap_or_else(|| PACKAGE.to_owned());
    let name = Ident::new(&name.replace('-', "_"), Span::call_site());
    parse_quote!(::#name)
}

fn given_name() -> Option<String> {
    // An editor keeps one process for many crates, while their manifests change.
    static LAST: Mutex<(String, Option<String>)> = Mutex::new((String::new(), None));

    let path = FilePath::new(&env::var_os("CARGO_MANIFEST_DIR")?).join("Cargo.toml");
    let text = fs::read_to_string(&path).ok()?;
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if last.0 != text {
        let name = Manifest::parse(&text).name_of(PACKAGE, || workspace_of(&path));
        *last = (text, name);
    }
    last.1.clone()
}

fn workspace_of(manifest: &FilePath) -> Option<Manifest> {
    let found = Command::new(env::var_os("CARGO")?)
        .args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"])
        .arg(manifest)
        .output()
        .ok()?;
    let text = fs::read_to_string(str::from_utf8(&found.stdout).ok()?.trim()).ok()?;
    Some(Manifest::parse(&text))
}
