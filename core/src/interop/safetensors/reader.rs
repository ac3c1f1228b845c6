//! Finding and loading the tensors of a file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::string::{String, ToString};
use std::sync::{Mutex, PoisonError};
use std::vec::Vec;
use std::{fmt, format};

use memmap2::Mmap;
use safetensors::tensor::{Metadata, TensorInfo};

use super::{DTYPES, MAX_HEADER};
use crate::dynamic::{DynTensor, DynView};
use crate::interop::elements::{filled, fit, spell};
use crate::interop::file::{self, check_length, inside, io_error, malformed, read_up_to};
use crate::{DType, Element, Error, Result, Shape, Tensor, View};

/// A safetensors file whose header has been read and held against its length.
///
/// [`load`](Self::load) copies one tensor out. [`view`](Self::view) copies nothing, and needs a
/// reader from [`from_bytes`](Self::from_bytes) or [`map`](Self::map).
pub struct Reader<'a> {
    source: Source<'a>,
    /// Where the data starts.
    start: u64,
    tensors: BTreeMap<String, TensorInfo>,
    metadata: BTreeMap<String, String>,
    /// For messages.
    path: Option<String>,
}

enum Source<'a> {
    File(Mutex<File>),
    Map(Mmap),
    Bytes(&'a [u8]),
}

impl<'a> Reader<'a> {
    /// Opens a file. Only its header is read now.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or its header is damaged or does not agree with its length.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::on_disk("safetensors::open", path.as_ref(), |file| Ok(Source::File(file.into())))
    }

    /// Maps a file into memory, so that its tensors can be viewed in place.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    ///
    /// # Safety
    ///
    /// No process writes or shortens the file while the reader lives. Replacing it, as
    /// [`Writer::save`](super::Writer::save) does, is harmless.
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let map = |file: File| unsafe { Mmap::map(&file) }.map(Source::Map);
        Self::on_disk("safetensors::map", path.as_ref(), map)
    }

    /// Reads a file that is already in memory.
    ///
    /// # Errors
    ///
    /// If the header is damaged or does not agree with the length.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        let header = read_header("safetensors::from_bytes", &mut &*bytes, bytes.len() as u64)?;
        Ok(Self::new(Source::Bytes(bytes), header, None))
    }

    fn on_disk(
        op: &'static str,
        path: &Path,
        source: impl FnOnce(File) -> std::io::Result<Source<'a>>,
    ) -> Result<Self> {
        let attempt = || {
            let (mut file, length) = file::open(op, path)?;
            let length = length.ok_or_else(|| malformed(op, "this is not a regular file"))?;
            let header = read_header(op, &mut file, length)?;
            let source = source(file).map_err(io_error(op))?;
            Ok(Self::new(source, header, Some(path.display().to_string())))
        };
        attempt().map_err(inside(path.display()))
    }

    fn new(source: Source<'a>, (start, header): (u64, Metadata), path: Option<String>) -> Self {
        let tensors = header.tensors().into_iter().map(|(name, it)| (name, it.clone())).collect();
        let metadata = header.metadata().clone().into_iter().flatten().collect();
        Self { source, start, tensors, metadata, path }
    }

    /// The names of the tensors, sorted.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// The text that was saved beside the tensors.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// The shape of a tensor.
    ///
    /// # Errors
    ///
    /// If no tensor has this name.
    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        self.with("safetensors::shape", name, |_, info| Ok(&info.shape[..]))
    }

    /// The element type of a tensor.
    ///
    /// # Errors
    ///
    /// If no tensor has this name, or its type is no element, as the 8-bit floats are not.
    pub fn dtype(&self, name: &str) -> Result<DType> {
        self.with("safetensors::dtype", name, dtype_of)
    }

    /// Copies a tensor out of the file.
    ///
    /// # Errors
    ///
    /// If no tensor has this name, it has another element type or shape, or reading fails.
    pub fn load<T: Element, S: Shape>(&self, name: &str) -> Result<Tensor<T, S>> {
        self.with("safetensors::load", name, |op, info| {
            filled(shape_of::<T, S>(op, info)?, |bytes| self.read(op, info, bytes))
        })
    }

    /// Copies a tensor of any type and shape out of the file. It keeps its name.
    ///
    /// # Errors
    ///
    /// As for [`dtype`](Self::dtype), and if the rank is above 8 or reading fails.
    pub fn load_dyn(&self, name: &str) -> Result<DynTensor> {
        self.with("safetensors::load_dyn", name, |op, info| {
            let mut tensor = DynTensor::zeros(dtype_of(op, info)?, &info.shape)?;
            self.read(op, info, tensor.as_bytes_mut()?)?;
            Ok(tensor.with_name(name))
        })
    }

    /// Views a tensor in place.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), and if the reader came from [`open`](Self::open) or the data is
    /// not aligned for `T`. `load` works in both cases.
    pub fn view<T: Element, S: Shape>(&self, name: &str) -> Result<View<'_, T, S>> {
        self.with("safetensors::view", name, |op, info| {
            let shape = shape_of::<T, S>(op, info)?;
            self.in_place(op, info, T::DTYPE, &shape.extents())?.typed()
        })
    }

    /// Views a tensor of any type and shape in place.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    pub fn view_dyn(&self, name: &str) -> Result<DynView<'_>> {
        self.with("safetensors::view_dyn", name, |op, info| {
            self.in_place(op, info, dtype_of(op, info)?, &info.shape)
        })
    }

    /// Finds a tensor, and names it and the file in any error.
    fn with<'s, R>(
        &'s self,
        op: &'static str,
        name: &str,
        work: impl FnOnce(&'static str, &'s TensorInfo) -> Result<R>,
    ) -> Result<R> {
        let result = match self.tensors.get(name) {
            Some(info) => work(op, info).map_err(inside(format_args!("tensor {name:?}"))),
            None => Err(self.missing(op, name)),
        };
        result.map_err(|error| match &self.path {
            Some(path) => inside(path)(error),
            None => error,
        })
    }

    /// Lists the names that end most like `name`: a wrong prefix is the usual mistake.
    fn missing(&self, op: &'static str, name: &str) -> Error {
        let likeness = |other: &&str| {
            other.bytes().rev().zip(name.bytes().rev()).take_while(|(a, b)| a == b).count()
        };
        let mut names: Vec<_> = self.names().collect();
        names.sort_by_key(|other| core::cmp::Reverse(likeness(other)));
        let actual = format!("{} others, such as {:?}", names.len(), &names[..names.len().min(3)]);
        Error::Unexpected { op, expected: format!("a tensor named {name:?}"), actual }
    }

    fn bytes(&self, op: &'static str, info: &TensorInfo) -> Result<&[u8]> {
        let all = match &self.source {
            Source::Map(map) => map,
            Source::Bytes(bytes) => *bytes,
            Source::File(_) => {
                return Err(malformed(op, "the file was opened, not mapped; call `load`"));
            }
        };
        Ok(&all[self.start as usize..][info.data_offsets.0..info.data_offsets.1])
    }

    fn in_place(
        &self,
        op: &'static str,
        info: &TensorInfo,
        dtype: DType,
        shape: &[usize],
    ) -> Result<DynView<'_>> {
        DynView::from_bytes(dtype, shape, self.bytes(op, info)?).map_err(|error| match error {
            Error::Misaligned { align, .. } => {
                malformed(op, format!("the data is not aligned to {align} bytes; call `load`"))
            }
            other => other,
        })
    }

    fn read(&self, op: &'static str, info: &TensorInfo, bytes: &mut [u8]) -> Result<()> {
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

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry =
            |(name, info): (_, &TensorInfo)| (name, format!("{} {:?}", info.dtype, info.shape));
        f.debug_map().entries(self.tensors.iter().map(entry)).finish()
    }
}

/// The header of a file of `length` bytes, and where its data starts.
fn read_header(op: &'static str, reader: &mut dyn Read, length: u64) -> Result<(u64, Metadata)> {
    let start = read_up_to(op, &mut *reader, 32)?;
    let split = start.split_first_chunk().map(|(size, text)| (u64::from_le_bytes(*size), text));
    let Some((size, text)) = split.filter(|&(size, _)| size <= MAX_HEADER) else {
        return Err(file::other_format(op, "a safetensors file", &start));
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

fn dtype_of(op: &'static str, info: &TensorInfo) -> Result<DType> {
    let found = DTYPES.iter().find(|row| row.1 == info.dtype).map(|row| row.0);
    found.ok_or_else(|| malformed(op, format!("no element type stands for {}", info.dtype)))
}

fn shape_of<T: Element, S: Shape>(op: &'static str, info: &TensorInfo) -> Result<S> {
    let stored = dtype_of(op, info).ok();
    let actual = stored.map_or_else(|| info.dtype.to_string(), spell);
    fit::<T, S>(op, |item| stored == Some(item), actual, &info.shape)
}
