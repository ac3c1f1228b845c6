//! The start of an `.npy` file: a magic string, a version, a length and a Python dictionary.

use std::format;
use std::io::Read;
use std::string::String;
use std::vec::Vec;

use py_literal::Value;

use super::descr::{Descr, lengths, tuple};
use crate::interop::file::{malformed, other_format, read_up_to};
use crate::{Error, Extents, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest dictionary. NumPy has the same limit.
const MAX_LENGTH: usize = 10_000;
/// The parser's time doubles with each open bracket. This allows structs four deep.
const MAX_DEPTH: usize = 11;

pub(super) struct Header {
    pub descr: Descr,
    pub shape: Extents,
    pub is_fortran: bool,
}

impl Header {
    /// The header, and the bytes that it took.
    pub fn read(op: &'static str, reader: &mut dyn Read) -> Result<(Self, u64)> {
        let start = read_up_to(op, &mut *reader, 8)?;
        if !start.starts_with(MAGIC) {
            return Err(other_format(op, "an .npy file", &start));
        }
        let truncated = || malformed(op, "the file is truncated: it ends inside its header");
        let width = match start[MAGIC.len()..] {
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
        let Ok(Value::Dict(entries)) = screened(op, text)?.trim().parse() else {
            return Err(damaged("is not a Python dictionary"));
        };
        let entry = |key: &str| {
            let found = entries.iter().rfind(|it| it.0.as_string().is_some_and(|it| it == key));
            found.map(|it| &it.1)
        };
        let invalid = |key: &str| damaged(&format!("has no valid '{key}'"));
        let shape = entry("shape").and_then(lengths).ok_or_else(|| invalid("shape"))?;
        Ok(Self {
            descr: entry("descr").and_then(Descr::parse).ok_or_else(|| invalid("descr"))?,
            shape: Extents::new(&shape).ok_or(Error::TooManyAxes { op, rank: shape.len() })?,
            is_fortran: (entry("fortran_order").and_then(Value::as_boolean))
                .ok_or_else(|| invalid("fortran_order"))?,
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
        screened(op, &text)?;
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

/// Refuses text that the parser would take long over, and drops the `L` of Python 2's integers.
fn screened(op: &'static str, text: &str) -> Result<String> {
    let (mut kept, mut depth, mut quote, mut escaped) = (String::new(), 0usize, None, false);
    for (at, letter) in text.char_indices() {
        match (quote, letter) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if open == letter => quote = None,
            (Some(_), _) => {}
            (None, _) if text[at..].starts_with("'''") || text[at..].starts_with("\"\"\"") => {
                return Err(malformed(op, "the header has a string in triple quotes"));
            }
            (None, '\'' | '"') => quote = Some(letter),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            // Tried as a dictionary and as a set.
            (None, '{') => depth += 2,
            (None, 'L') if kept.ends_with(|last: char| last.is_ascii_digit()) => continue,
            (None, _) => {}
        }
        if depth > MAX_DEPTH {
            return Err(malformed(op, "the header nests its types more than four deep"));
        }
        kept.push(letter);
    }
    Ok(kept)
}
