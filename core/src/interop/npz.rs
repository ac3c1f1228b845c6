//! NumPy's `.npz` archives, from `savez` and `savez_compressed`. Needs the feature `npz`.
//!
//! ```no_run
//! use tenspan::npz::Reader;
//! use tenspan::prelude::*;
//!
//! let archive = Reader::open("mnist.npz")?;
//! let pictures: Tensor<u8, shape![_, 28, 28]> = archive.load("x_train")?;
//! # Ok::<(), tenspan::Error>(())
//! ```
//!
//! Each member is an `.npy` file, and loads by the rules of [`npy`](crate::npy).

use std::boxed::Box;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::string::{String, ToString};
use std::sync::{Mutex, PoisonError};
use std::vec::Vec;
use std::{fmt, format};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::catalog::Catalog;
use super::file::{self, inside, io_error, malformed, other_format, read_up_to};
use super::npy::Source;
use crate::dynamic::DynTensor;
use crate::{DType, Element, Error, Extents, Result, Shape, Tensor};

/// The most bytes that one byte of a deflate stream can stand for.
const MAX_RATIO: u64 = 1032;

trait Bytes: Read + Seek + Send {}
impl<T: Read + Seek + Send> Bytes for T {}

/// An `.npz` archive whose list of members has been read. A member is unpacked when it is loaded.
pub struct Reader<'a> {
    archive: Mutex<ZipArchive<Box<dyn Bytes + 'a>>>,
    /// The archive's bytes.
    length: u64,
    /// Each array's number in the archive.
    members: Catalog<usize>,
    /// For messages.
    path: Option<String>,
}

impl<'a> Reader<'a> {
    /// Opens a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is not a whole archive of arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (op, path) = ("npz::open", path.as_ref());
        let (file, length) = file::open_regular(op, path).map_err(inside(path.display()))?;
        Self::new(op, Box::new(BufReader::new(file)), length, Some(path.display().to_string()))
            .map_err(inside(path.display()))
    }

    /// Reads a file that is already in memory.
    ///
    /// # Errors
    ///
    /// If it is not a whole archive of arrays.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::new("npz::from_bytes", Box::new(Cursor::new(bytes)), bytes.len() as u64, None)
    }

    fn new(
        op: &'static str,
        mut bytes: Box<dyn Bytes + 'a>,
        length: u64,
        path: Option<String>,
    ) -> Result<Self> {
        let start = read_up_to(op, &mut bytes, 32)?;
        if !start.starts_with(b"PK") {
            return Err(other_format(op, "an .npz archive", &start));
        }
        let archive = ZipArchive::new(bytes).map_err(zip_error(op))?;
        let mut members = Vec::new();
        for (number, name) in archive.file_names().enumerate() {
            let name = name.map_err(zip_error(op))?;
            members.extend(name.strip_suffix(".npy").map(|name| (name.to_string(), number)));
        }
        if members.is_empty() && !archive.is_empty() {
            return Err(malformed(op, "this zip archive has no .npy file; it may be a .pt file"));
        }
        Ok(Self { archive: archive.into(), length, members: members.into_iter().collect(), path })
    }

    /// The names of the arrays, sorted. NumPy calls those that were given none `arr_0` and so on.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|(name, _)| name)
    }

    /// The shape of an array. Only its header is unpacked.
    ///
    /// # Errors
    ///
    /// If no array has this name, or its header is damaged.
    pub fn shape(&self, name: &str) -> Result<Extents> {
        let op = "npz::shape";
        self.with(op, name, |member, size| Ok(Source::new(op, member, Some(size))?.shape()))
    }

    /// The element type of an array.
    ///
    /// # Errors
    ///
    /// As for [`shape`](Self::shape), and unless the type is a scalar or a complex one.
    pub fn dtype(&self, name: &str) -> Result<DType> {
        let op = "npz::dtype";
        self.with(op, name, |member, size| Source::new(op, member, Some(size))?.dtype())
    }

    /// Unpacks an array as a row-major tensor.
    ///
    /// # Errors
    ///
    /// If no array has this name, it has another element type or shape, or it is damaged: its
    /// checksum is wrong, or it does not unpack to the length that its headers state.
    pub fn load<T: Element, S: Shape>(&self, name: &str) -> Result<Tensor<T, S>> {
        self.unpack("npz::load", name, |source| source.typed())
    }

    /// Unpacks an array of any scalar or complex type. It keeps its name, and its order.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), and for a structured type, which needs its struct.
    pub fn load_dyn(&self, name: &str) -> Result<DynTensor> {
        self.unpack("npz::load_dyn", name, |source| Ok(source.dynamic()?.with_name(name)))
    }

    fn unpack<R>(
        &self,
        op: &'static str,
        name: &str,
        load: impl FnOnce(Source<'_>) -> Result<R>,
    ) -> Result<R> {
        self.with(op, name, |member, size| {
            let loaded = load(Source::new(op, member, Some(size))?)?;
            // At its end the member compares its checksum, and fails if it unpacks to more.
            read_up_to(op, member, 1).map(|_| loaded)
        })
    }

    /// Gives `work` a member and its stated size, and names it and the file in any error.
    fn with<R>(
        &self,
        op: &'static str,
        name: &str,
        work: impl FnOnce(&mut dyn Read, u64) -> Result<R>,
    ) -> Result<R> {
        let attempt = |&number| {
            let mut archive = self.archive.lock().unwrap_or_else(PoisonError::into_inner);
            let mut member = archive.by_index(number).map_err(zip_error(op))?;
            let (size, packed) = (member.size(), member.compressed_size().min(self.length));
            let ratio = match member.compression() {
                CompressionMethod::Stored => 1,
                CompressionMethod::Deflated => MAX_RATIO,
                _ => return Err(malformed(op, "the member is neither stored nor deflated")),
            };
            if size > packed.saturating_mul(ratio) {
                let reason = format!("it states {size} bytes, which {packed} cannot unpack to");
                return Err(malformed(op, reason));
            }
            work(&mut member, size).map_err(damage)
        };
        let found = self.members.get(op, name);
        let result =
            found.and_then(|it| attempt(it).map_err(inside(format_args!("array {name:?}"))));
        result.map_err(file::inside_any(self.path.as_deref()))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

fn zip_error(op: &'static str) -> impl Fn(ZipError) -> Error {
    move |error| match error {
        ZipError::Io(error) => damage(io_error(op)(error)),
        ZipError::InvalidArchive(_) => {
            malformed(op, format!("the archive is truncated or damaged: {error}"))
        }
        _ => malformed(op, format!("the archive cannot be unpacked: {error}")),
    }
}

/// The unpacker reports damage as a failure to read.
fn damage(error: Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match error {
        Error::Io { op, error }
            if matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof) =>
        {
            malformed(op, format!("the archive is truncated or damaged: {error}"))
        }
        other => other,
    }
}
