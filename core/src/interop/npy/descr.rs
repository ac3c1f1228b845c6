//! NumPy's description of an element, and how its bytes become one of ours.

use std::boxed::Box;
use std::io::Read;
use std::string::{String, ToString};
use std::vec::Vec;
use std::{fmt, format};

use super::literal::{Literal, quoted};
use crate::element::Form;
use crate::interop::elements::{COMPLEX64, COMPLEX128, braced, spell};
use crate::interop::file::io_error;
use crate::{DType, Error, Result, heap};

const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };

pub(super) enum Descr {
    /// A type string, such as `<f4`.
    Plain(String),
    Array(usize, Box<Self>),
    /// Fields, end to end. One with no name is padding.
    Record(Vec<(String, Self)>),
}

pub(super) fn tuple(lengths: &[usize]) -> String {
    let items: Vec<_> = lengths.iter().map(usize::to_string).collect();
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

/// NumPy calls unnamed fields `f0`, `f1` and so on.
fn field_name(name: &str) -> String {
    if name.parse::<usize>().is_ok() { format!("f{name}") } else { name.into() }
}

impl Descr {
    pub fn parse(value: &Literal) -> Option<Self> {
        let field = |value: &Literal| {
            let (name, descr, shape) = match value.items()? {
                [name, descr] => (name, descr, Vec::new()),
                [name, descr, shape] => (name, descr, shape.counts().filter(|it| it.len() <= 64)?),
                _ => return None,
            };
            // A field with a title has a pair in place of its name.
            let name = name.items().and_then(<[_]>::last).unwrap_or(name).text()?;
            let nest = |item, &len| Self::Array(len, Box::new(item));
            Some((name.into(), shape.iter().rfold(Self::parse(descr)?, nest)))
        };
        match value {
            Literal::Text(code) => Some(Self::Plain(code.clone())),
            Literal::List(fields) => {
                fields.iter().map(field).collect::<Option<_>>().map(Self::Record)
            }
            _ => None,
        }
    }

    pub fn of(op: &'static str, dtype: DType) -> Result<Self> {
        let unsupported = |expected| Error::UnsupportedDType { op, dtype, expected };
        Ok(match dtype.form() {
            Form::Struct(_) if dtype == COMPLEX64 || dtype == COMPLEX128 => {
                Self::Plain(format!("{NATIVE}c{}", dtype.size()))
            }
            Form::Array(array) => Self::Array(array.len, Box::new(Self::of(op, array.element)?)),
            Form::Struct(record) => {
                let end = record.fields.iter().try_fold(0, |end, field| {
                    (field.offset == end).then(|| end + field.dtype.size())
                });
                if end != Some(record.size) {
                    return Err(unsupported("a struct whose fields lie end to end"));
                }
                let fields = record.fields.iter();
                let fields = fields.map(|it| Ok((field_name(it.name), Self::of(op, it.dtype)?)));
                Self::Record(fields.collect::<Result<_>>()?)
            }
            Form::Scalar(_) => Self::Plain(
                (dtype.numpy_typestr().ok())
                    .ok_or(unsupported("a type that NumPy has; cast it, or use safetensors"))?,
            ),
        })
    }

    /// As it stands in a header.
    pub fn literal(&self) -> String {
        match self {
            Self::Plain(code) => format!("'{code}'"),
            Self::Array(..) => {
                let (mut item, mut shape) = (self, Vec::new());
                while let Self::Array(len, inner) = item {
                    shape.push(*len);
                    item = inner;
                }
                format!("{}, {}", item.literal(), tuple(&shape))
            }
            Self::Record(fields) => {
                let field = |(name, descr): &(String, Self)| {
                    format!("({}, {})", quoted(name), descr.literal())
                };
                format!("[{}]", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// The scalar or complex type that this is, in either byte order.
    pub fn dtype(&self) -> Option<DType> {
        match self.code()? {
            "c8" => Some(COMPLEX64),
            "c16" => Some(COMPLEX128),
            code => DType::from_numpy_name(code).ok(),
        }
    }

    pub fn is_record(&self) -> bool {
        matches!(self, Self::Record(_))
    }

    /// The type string without its byte order.
    fn code(&self) -> Option<&str> {
        let Self::Plain(code) = self else { return None };
        Some(code.strip_prefix(['<', '>', '=', '|']).unwrap_or(code))
    }

    fn is_swapped(&self) -> bool {
        matches!(self, Self::Plain(code) if code.starts_with(['<', '>']) && !code.starts_with(NATIVE))
    }
}

impl fmt::Display for Descr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.dtype()) {
            (_, Some(dtype)) => f.write_str(&spell(dtype)),
            (Self::Plain(_), _) if self.code() == Some("O") => f.write_str("pickled objects"),
            (Self::Plain(code), _) => write!(f, "'{}'", code.escape_debug()),
            (Self::Array(len, item), _) => write!(f, "[{item}; {len}]"),
            (Self::Record(fields), _) => {
                let named = fields.iter().filter(|it| !it.0.is_empty());
                f.write_str(&braced(named.map(|(name, descr)| (&name[..], descr.to_string()))))
            }
        }
    }
}

/// Where each scalar of a stored element goes.
#[derive(Default)]
pub(super) struct Plan {
    moves: Vec<Move>,
    stored_size: usize,
    size: usize,
}

struct Move {
    from: usize,
    to: usize,
    size: usize,
    is_swapped: bool,
}

impl Plan {
    /// Whether `descr` holds a `dtype`. Fields are matched by name, in any order and with any gaps.
    pub fn make(&mut self, descr: &Descr, dtype: DType) -> bool {
        self.size = dtype.size();
        self.add(descr, dtype, 0).is_some()
    }

    pub fn stored_size(&self) -> usize {
        self.stored_size
    }

    fn add(&mut self, descr: &Descr, dtype: DType, to: usize) -> Option<()> {
        match (descr, dtype) {
            (Descr::Plain(_), _) if descr.dtype() == Some(dtype) => {
                let parts = if matches!(dtype, DType::Struct(_)) { 2 } else { 1 };
                let (size, is_swapped) = (dtype.size() / parts, descr.is_swapped());
                for part in 0..parts {
                    let from = self.skip(size)?;
                    self.moves.push(Move { from, to: to + part * size, size, is_swapped });
                }
            }
            (Descr::Array(len, item), DType::Array(array)) if *len == array.len => {
                for index in 0..array.len {
                    self.add(item, array.element, to + index * array.element.size())?;
                }
            }
            (Descr::Record(stored), DType::Struct(record)) => {
                let mut missing: Vec<_> = record.fields.iter().collect();
                for (name, descr) in stored {
                    if name.is_empty() {
                        self.skip(descr.code()?.strip_prefix('V')?.parse().ok()?)?;
                        continue;
                    }
                    let at = missing.iter().position(|field| field_name(field.name) == *name)?;
                    let field = missing.swap_remove(at);
                    self.add(descr, field.dtype, to + field.offset)?;
                }
                return missing.is_empty().then_some(());
            }
            _ => return None,
        }
        Some(())
    }

    /// Takes `size` stored bytes, and says where they start.
    fn skip(&mut self, size: usize) -> Option<usize> {
        let start = self.stored_size;
        self.stored_size = start.checked_add(size)?;
        Some(start)
    }

    /// Fills `bytes` with elements. The reader is known to hold that many.
    pub fn read(&self, op: &'static str, reader: &mut dyn Read, bytes: &mut [u8]) -> Result<()> {
        if self.stored_size == self.size && self.moves.iter().all(|it| it.from == it.to) {
            reader.read_exact(bytes).map_err(io_error(op))?;
        } else if !bytes.is_empty() {
            let at_once = (0x10000 / self.stored_size).max(1);
            let mut buffer =
                heap::collect(op, core::iter::repeat_n(0, at_once * self.stored_size))?;
            for piece in bytes.chunks_mut(at_once * self.size) {
                let stored = &mut buffer[..piece.len() / self.size * self.stored_size];
                reader.read_exact(stored).map_err(io_error(op))?;
                for (to, from) in piece.chunks_mut(self.size).zip(stored.chunks(self.stored_size)) {
                    for it in &self.moves {
                        to[it.to..][..it.size].copy_from_slice(&from[it.from..][..it.size]);
                    }
                }
            }
        }
        for it in self.moves.iter().filter(|it| it.is_swapped) {
            bytes.chunks_mut(self.size).for_each(|element| element[it.to..][..it.size].reverse());
        }
        Ok(())
    }
}
