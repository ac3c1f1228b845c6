//! The files that the PTX was made from.

use std::path::{Path, PathBuf};
use std::{fs, mem};

use serde_json::Value;

use crate::error::{Result, io};

/// The sources, manifests and lock file behind a build, from Cargo's JSON `messages`.
pub fn list(messages: &str, package: &Path) -> Result<Vec<PathBuf>> {
    let mut inputs = Vec::new();
    for message in messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        inputs.extend(message["manifest_path"].as_str().map(PathBuf::from));
        if message["target"]["crate_types"][0] == "staticlib"
            && let Some(library) = message["filenames"][0].as_str()
        {
            let path = Path::new(library).with_extension("d");
            inputs.extend(prerequisites(&fs::read_to_string(&path).map_err(io(&path))?));
        }
    }
    inputs.extend(package.ancestors().map(|dir| dir.join("Cargo.lock")).find(|lock| lock.exists()));
    inputs.sort();
    inputs.dedup();
    Ok(inputs)
}

/// The right side of a Makefile rule, in which Cargo escapes spaces and nothing else.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let (_, words) = rule.trim_end().split_once(": ").unwrap_or_default();
    let (mut paths, mut path) = (Vec::new(), String::new());
    for word in words.split_terminator(' ') {
        match word.strip_suffix('\\') {
            Some(start) => path.extend([start, " "]),
            None => paths.push((mem::take(&mut path) + word).into()),
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_keep_their_spaces() {
        let paths = prerequisites("/my\\ app/libk.a: /my\\ app/src/lib.rs /b.rs\n");
        assert_eq!(paths, ["/my app/src/lib.rs", "/b.rs"].map(PathBuf::from));
    }
}
