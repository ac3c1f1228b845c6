//! The start of an `.npy` file: a magic string, a version, a length and a Python dictionary.

use std::format;
use std::io::Read;
use std::string::String;
use std::vec::Vec;

use super::descr::{Descr, tuple};
use super::literal::{Fault, Literal};
use crate::interop::file::{malformed, other_format, read_up_to};
use crate::{Error, Extents, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest dictionary. NumPy has the same limit.
const MAX_LENGTH: usize = 10_000;

pub(super) struct Header {
    pub descr: Descr,
    pub shape: Extents,
    pub is_fortran: bool,
}

impl Header {
    /// The header, and the bytes that it took. With no byte left, the error is `EndOfStream`.
    pub fn read(op: &'static str, reader: &mut dyn Read) -> Result<(Self, u64)> {
        let start = read_up_to(op, &mut *reader, 8)?;
        if start.is_empty() {
            return Err(Error::EndOfStream { op });
        }
        if !start.starts_with(MAGIC) && !MAGIC.starts_with(&start) {
            return Err(other_format(op, "an .npy file", &start));
        }
        let truncated = || malformed(op, "the file is truncated: it ends inside its header");
        let width = match *start.get(MAGIC.len()..).unwrap_or_default() {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            [major, minor] => {
                return Err(malformed(op, format!("version {major}.{minor} of .npy is unknown")));
            }
            _ => return Err(truncated()),
        };
        let mut next = |count: usize| match read_up_to(op, &mut *reader, count as u64)? {
            bytes if bytes.len() == count => Ok(bytes),
            _ => Err(truncated()),
        };
        let length = next(width)?.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
        check_length(op, length)?;
        let text = match start[MAGIC.len()] {
            3 => String::from_utf8_lossy(&next(length)?).into_owned(),
            _ => next(length)?.into_iter().map(char::from).collect(),
        };
        Ok((Self::parse(op, &text)?, (start.len() + width + length) as u64))
    }

    fn parse(op: &'static str, text: &str) -> Result<Self> {
        let damaged = |fault: &str| {
            let shown: String = text.trim().chars().take(200).collect();
            malformed(op, format!("the header {fault}: {shown:?}"))
        };
        let entries = match Literal::parse(text) {
            Ok(Literal::Dict(entries)) => entries,
            Err(Fault::TooDeep) => return Err(damaged("nests its types more than 16 deep")),
            Ok(_) | Err(Fault::Syntax) => return Err(damaged("is not a Python dictionary")),
        };
        let entry = |key: &str| {
            let found = entries.iter().rfind(|it| it.0.text() == Some(key));
            found.map(|it| &it.1)
        };
        let invalid = |key: &str| damaged(&format!("has no valid '{key}'"));
        let shape = entry("shape").and_then(Literal::counts).ok_or_else(|| invalid("shape"))?;
        Ok(Self {
            descr: entry("descr").and_then(Descr::parse).ok_or_else(|| invalid("descr"))?,
            shape: Extents::new(&shape).ok_or(Error::TooManyAxes { op, rank: shape.len() })?,
            is_fortran: match entry("fortran_order") {
                Some(&Literal::Bool(is_fortran)) => is_fortran,
                _ => return Err(invalid("fortran_order")),
            },
        })
    }

    /// Version 1.0, which every NumPy reads, padded so that the data starts at a multiple of 64.
    pub fn to_bytes(&self, op: &'static str) -> Result<Vec<u8>> {
        let order = if self.is_fortran { "True" } else { "False" };
        let (descr, shape) = (self.descr.literal(), tuple(&self.shape));
        let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}");
        let before = MAGIC.len() + 4;
        let length = (before + text.len() + 1).next_multiple_of(64) - before;
        // What is saved must load again.
        check_length(op, length)?;
        Self::parse(op, &text)?;
        let text = format!("{text:0$}\n", length - 1);
        Ok([MAGIC, &[1, 0], &(length as u16).to_le_bytes(), text.as_bytes()].concat())
    }
}

fn check_length(op: &'static str, length: usize) -> Result<()> {
    if length > MAX_LENGTH {
        let reason = format!("the header takes {length} bytes, and the limit is {MAX_LENGTH}");
        return Err(malformed(op, reason));
    }
    Ok(())
}
