//! What a compiled kernel is cached under.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use sha2::{Digest, Sha256};

use super::{Arch, Binary, Source};

/// Changes with the layout of an entry, or with the options that every compilation gets.
const FORMAT: &str = "tenspan kernel 1";

/// A digest of everything that decides the compiler's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(pub [u8; 32]);

impl Key {
    /// The key, or `None` if a macro names an included file, which only the compiler can follow.
    pub fn new(source: &Source, names: &[String], arch: Arch, nvrtc: &str) -> Option<Self> {
        let mut hash = Sha256::new();
        let mut add = |label: &str, bytes: &[u8]| {
            hash.update(label);
            hash.update((bytes.len() as u64).to_le_bytes());
            hash.update(bytes);
        };
        add(FORMAT, format!("{arch:?} {nvrtc:?}").as_bytes());
        add("file", source.file().as_bytes());
        add("code", source.code().as_bytes());
        source.options().for_each(|option| add("option", option.as_bytes()));
        names.iter().for_each(|name| add("name", name.as_bytes()));
        for (name, text) in source.headers() {
            add("header", name.as_bytes());
            add("text", text.as_bytes());
        }
        for (path, text) in included_files(source)? {
            add("path", path.as_os_str().as_encoded_bytes());
            add("text", &text);
        }
        Some(Self(hash.finalize().into()))
    }

    /// The key of code that is compiled already.
    pub fn of(binary: &Binary) -> Self {
        let hash = Sha256::new_with_prefix(format!("{:?}", binary.symbols));
        Self(hash.chain_update(&binary.image).finalize().into())
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Every file on disk that the compiler might read. NVRTC does not say which it did, so this takes
/// both arms of each `#if`, and each place where a name is found.
fn included_files(source: &Source) -> Option<Vec<(PathBuf, Vec<u8>)>> {
    let folder_of = |file: &Path| file.parent().unwrap_or(Path::new("")).to_owned();
    let paths = |short, long| {
        Vec::from_iter(source.option_values(short, long).into_iter().map(PathBuf::from))
    };
    let mut folders = paths("-I", "--include-path");
    folders.push(folder_of(source.file().as_ref()));

    let mut pending = Vec::new();
    for (file, text) in source.headers().chain([(source.file(), source.code())]) {
        pending.push((folder_of(file.as_ref()), includes(text)?));
    }
    pending.push((PathBuf::new(), paths("-include", "--pre-include")));

    let (mut tried, mut seen, mut files) = (HashSet::new(), HashSet::new(), Vec::new());
    while let Some((beside, names)) = pending.pop() {
        for name in names {
            for path in folders.iter().chain([&beside]).map(|folder| folder.join(&name)) {
                let real = tried.insert(path.clone()).then(|| path.canonicalize());
                let Some(Ok(real)) = real else { continue };
                if real.is_file() && seen.insert(real) {
                    let text = fs::read(&path).ok()?;
                    pending.push((folder_of(&path), includes(&String::from_utf8_lossy(&text))?));
                    files.push((path, text));
                }
            }
        }
    }
    Some(files)
}

/// The names in the `#include` lines of `text`, or `None` if one is not spelled out.
fn includes(text: &str) -> Option<Vec<PathBuf>> {
    let operands = text.lines().filter_map(|line| {
        let (before, directive) = line.split_once('#')?;
        let before = before.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let operand = directive.trim_start().strip_prefix("include")?;
        (before.is_empty() || before.ends_with("*/"))
            .then(|| operand.trim_start_matches("_next").trim_start())
    });
    operands
        .map(|operand| Some(operand.strip_prefix(['<', '"'])?.split_once(['>', '"'])?.0.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(source: &Source) -> Option<Key> {
        Key::new(source, &[], Arch(90), "13.0")
    }

    #[test]
    fn each_input_changes_the_key() {
        let base = Source::new("a");
        let keys = [
            key(&base),
            key(&Source::new("b")),
            key(&base.clone().named("other.cu")),
            key(&base.clone().header("h", "ab")),
            key(&base.clone().header("ha", "b")),
            key(&base.clone().header("h", "b")),
            key(&base.clone().option("-G")),
            Key::new(&base, &["-G".into()], Arch(90), "13.0"),
            Key::new(&base, &[], Arch(80), "13.0"),
            Key::new(&base, &[], Arch(90), "13.1"),
        ];
        assert_eq!(keys.iter().flatten().collect::<HashSet<_>>().len(), keys.len());
        assert_eq!(key(&base), keys[0]);
    }

    #[test]
    fn a_header_on_disk_is_part_of_the_key_however_it_is_reached() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().to_str().unwrap();
        fs::create_dir(root.path().join("sub")).unwrap();
        fs::write(root.path().join("sub/outer.h"), " # include \"../inner.h\"").unwrap();
        let including = Source::new("#include <sub/outer.h>");
        for source in [
            including.clone().option(format!("-I{folder}")),
            including.clone().option("-I").option(folder.to_owned()),
            including.clone().option(format!("--include-path={folder}")),
            including.named(format!("{folder}/kernel.cu")),
            Source::new(format!("/* */ #include \"{folder}/inner.h\"")),
            Source::new("").option(format!("--pre-include={folder}/inner.h")),
        ] {
            let keys = ["1", "2"].map(|value| {
                let text = format!("#include \"sub/outer.h\"\nint x = {value};");
                fs::write(root.path().join("inner.h"), text).unwrap();
                key(&source).unwrap()
            });
            assert_ne!(keys[0], keys[1], "{source:?}");
        }
    }

    #[test]
    fn a_computed_include_is_not_cached() {
        assert_eq!(key(&Source::new("#include HEADER")), None);
        assert!(key(&Source::new("// no #include here")).is_some());
    }
}
