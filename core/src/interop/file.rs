//! What the file formats share.

use std::boxed::Box;
use std::format;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::string::{String, ToString};
use std::vec::Vec;

use crate::{Error, Result};

pub(super) fn io_error(op: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| Error::Io { op, error }
}

pub(super) fn malformed(op: &'static str, reason: impl Into<String>) -> Error {
    Error::Format { op, reason: reason.into() }
}

pub(super) fn inside(place: impl ToString) -> impl FnOnce(Error) -> Error {
    move |error| Error::In { place: place.to_string(), error: Box::new(error) }
}

/// The error for data of another format. Its first bytes usually say which.
pub(super) fn other_format(op: &'static str, format: &str, start: &[u8]) -> Error {
    let reason = match start {
        [] => "is empty".into(),
        [b'P', b'K', 3, 4, ..] => "is a zip archive, as .npz and .pt files are".into(),
        _ => format!("starts with \"{}\"", start[..start.len().min(32)].escape_ascii()),
    };
    malformed(op, format!("this is not {format}: it {reason}"))
}

/// Compares the bytes of data that a header states with those that follow it.
pub(super) fn check_length(op: &'static str, stated: u64, actual: u64) -> Result<()> {
    let fault = match actual.cmp(&stated) {
        core::cmp::Ordering::Equal => return Ok(()),
        core::cmp::Ordering::Less => "is truncated",
        core::cmp::Ordering::Greater => "goes on after its end",
    };
    let reason =
        format!("the file {fault}: its header states {stated} bytes of data, and {actual} follow");
    Err(malformed(op, reason))
}

/// Up to `limit` bytes. Memory grows with what arrives, so a false limit costs nothing.
pub(super) fn read_up_to(op: &'static str, reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes).map_err(io_error(op))?;
    Ok(bytes)
}

/// Opens a file, and gives its length unless it is a pipe or a device.
pub(super) fn open(op: &'static str, path: &Path) -> Result<(File, Option<u64>)> {
    let file = File::open(path).map_err(io_error(op))?;
    let metadata = file.metadata().map_err(io_error(op))?;
    Ok((file, metadata.is_file().then_some(metadata.len())))
}

/// Opens a file that is read out of order, and gives its length.
#[cfg(any(feature = "npz", feature = "safetensors"))]
pub(super) fn open_regular(op: &'static str, path: &Path) -> Result<(File, u64)> {
    // Asked first, since opening a pipe waits for its writer.
    if !path.metadata().map_err(io_error(op))?.is_file() {
        return Err(malformed(op, "this is not a regular file"));
    }
    open(op, path).map(|(file, length)| (file, length.unwrap_or(0)))
}

/// As [`inside`], for data that may not come from a file.
#[cfg(any(feature = "npz", feature = "safetensors"))]
pub(super) fn inside_any(path: Option<&str>) -> impl FnOnce(Error) -> Error {
    move |error| match path {
        Some(path) => inside(path)(error),
        None => error,
    }
}
