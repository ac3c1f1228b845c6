//! One file of tensors: its header, and its bytes.

use std::format;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::string::String;
use std::sync::{Mutex, PoisonError};

use memmap2::Mmap;
use safetensors::tensor::{Metadata, TensorInfo};

use super::MAX_HEADER;
use crate::Result;
use crate::interop::file::{check_length, io_error, malformed, other_format, read_up_to};

pub(super) struct Shard<'a> {
    pub source: Source<'a>,
    /// Where the data starts.
    pub start: u64,
    /// For messages.
    pub path: Option<String>,
}

pub(super) enum Source<'a> {
    File(Mutex<File>),
    Map(Mmap),
    Bytes(&'a [u8]),
}

impl Shard<'_> {
    pub fn bytes(&self, op: &'static str, info: &TensorInfo) -> Result<&[u8]> {
        let all = match &self.source {
            Source::Map(map) => map,
            Source::Bytes(bytes) => *bytes,
            Source::File(_) => {
                return Err(malformed(op, "the file was opened, not mapped; call `load`"));
            }
        };
        Ok(&all[self.start as usize..][info.data_offsets.0..info.data_offsets.1])
    }

    pub fn read(&self, op: &'static str, info: &TensorInfo, bytes: &mut [u8]) -> Result<()> {
        let Source::File(file) = &self.source else {
            bytes.copy_from_slice(self.bytes(op, info)?);
            return Ok(());
        };
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start + info.data_offsets.0 as u64))
            .and_then(|_| file.read_exact(bytes))
            .map_err(io_error(op))
    }
}

/// The header of a file of `length` bytes, and where its data starts.
pub(super) fn read_header(
    op: &'static str,
    reader: &mut dyn Read,
    length: u64,
) -> Result<(u64, Metadata)> {
    let start = read_up_to(op, &mut *reader, 32)?;
    let split = start.split_first_chunk().map(|(size, text)| (u64::from_le_bytes(*size), text));
    let Some((size, text)) = split.filter(|&(size, _)| size <= MAX_HEADER) else {
        return Err(other_format(op, "a safetensors file", &start));
    };
    let Some(rest) = length.checked_sub(8 + size) else {
        let reason =
            format!("the file is truncated: it has {length} bytes, and a header of {size}");
        return Err(malformed(op, reason));
    };
    let header: Metadata = serde_json::from_slice(&read_up_to(op, text.chain(reader), size)?)
        .map_err(|error| malformed(op, format!("the header is damaged: {error}")))?;
    check_length(op, header.data_len() as u64, rest)?;
    Ok((8 + size, header))
}
