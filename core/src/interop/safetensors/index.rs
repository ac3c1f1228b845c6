//! The index of a model in shards, such as `model.safetensors.index.json`.

use std::collections::BTreeMap;
use std::format;
use std::fs::File;
use std::io::Seek;
use std::path::{Component, Path, PathBuf};
use std::string::{String, ToString};
use std::vec::Vec;

use serde::Deserialize;
use serde_json::Value;

use super::MAX_HEADER;
use crate::Result;
use crate::interop::file::{io_error, malformed, read_up_to};

pub(super) struct Index {
    /// Each shard's path from the index's folder, and the names of its tensors.
    pub shards: BTreeMap<PathBuf, Vec<String>>,
    pub metadata: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Stored {
    weight_map: BTreeMap<String, String>,
    metadata: Option<BTreeMap<String, Value>>,
}

impl Index {
    /// `None` unless the file is JSON. Tensors follow a length with zero bytes, which JSON never has.
    pub fn read(op: &'static str, file: &mut File, length: u64) -> Result<Option<Self>> {
        let start = read_up_to(op, &mut *file, 64)?;
        file.rewind().map_err(io_error(op))?;
        if start.contains(&0) || !without_mark(&start).trim_ascii_start().starts_with(b"{") {
            return Ok(None);
        }
        if length > MAX_HEADER {
            let reason = format!("the index takes {length} bytes, and the limit is {MAX_HEADER}");
            return Err(malformed(op, reason));
        }
        let stored: Stored = serde_json::from_slice(without_mark(&read_up_to(op, file, length)?))
            .map_err(|error| {
            malformed(op, format!("this is not an index of shards: {error}"))
        })?;

        let mut shards = BTreeMap::<_, Vec<_>>::new();
        for (name, shard) in stored.weight_map {
            let path = within_folder(&shard).ok_or_else(|| {
                malformed(
                    op,
                    format!("the shard {shard:?} is not a file inside the index's folder"),
                )
            })?;
            shards.entry(path).or_default().push(name);
        }
        let metadata = stored.metadata.into_iter().flatten().map(|(key, value)| match value {
            Value::String(text) => (key, text),
            other => (key, other.to_string()),
        });
        Ok(Some(Self { shards, metadata: metadata.collect() }))
    }
}

/// Some editors start a text with a byte order mark.
fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Only the name is judged. The shard may be a link to elsewhere, as in Hugging Face's cache.
fn within_folder(shard: &str) -> Option<PathBuf> {
    let parts = Path::new(shard).components().filter(|part| *part != Component::CurDir);
    let path = parts.map(|part| matches!(part, Component::Normal(_)).then_some(part));
    path.collect::<Option<PathBuf>>().filter(|path| !path.as_os_str().is_empty())
}
