//! Finding and loading the tensors of a file, or of a model in shards.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::string::{String, ToString};
use std::vec::Vec;
use std::{fmt, format, io, vec};

use memmap2::Mmap;
use safetensors::tensor::{Metadata, TensorInfo};

use super::DTYPES;
use super::index::Index;
use super::shard::{Shard, Source, read_header};
use crate::dynamic::{DynTensor, DynView};
use crate::interop::catalog::Catalog;
use crate::interop::elements::{filled, fit, spell};
use crate::interop::file::{inside, inside_any, io_error, malformed, open_regular};
use crate::{DType, Element, Error, Result, Shape, Tensor, View};

/// A safetensors file, or the shards of one model, with each header read and held against its file's
/// length.
///
/// [`load`](Self::load) copies one tensor out. [`view`](Self::view) copies nothing, and needs a
/// reader from [`from_bytes`](Self::from_bytes) or [`map`](Self::map).
pub struct Reader<'a> {
    shards: Vec<Shard<'a>>,
    /// Each tensor, with the number of its shard.
    tensors: Catalog<(usize, TensorInfo)>,
    metadata: BTreeMap<String, String>,
    /// For messages.
    path: Option<String>,
    /// A pointer, so that only a program that asks for casts compiles them.
    cast: Option<fn(&DynTensor, DType) -> Result<DynTensor>>,
}

/// How an open file's tensors are reached.
type Access<'a> = fn(File) -> io::Result<Source<'a>>;

impl<'a> Reader<'a> {
    /// Opens a file, or through an index such as `model.safetensors.index.json` all the shards that
    /// it names. Only headers are read now.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or its header is damaged or does not agree with its length. Also if
    /// an index names a shard outside its own folder, or a tensor that is not in its shard.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::on_disk("safetensors::open", path.as_ref(), |file| Ok(Source::File(file.into())))
    }

    /// Maps a file, or the shards of an index, into memory, so that tensors can be viewed in place.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    ///
    /// # Safety
    ///
    /// No process writes or shortens a file while the reader lives. Replacing one, as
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
        let (start, header) =
            read_header("safetensors::from_bytes", &mut &*bytes, bytes.len() as u64)?;
        Ok(Self::single(Shard { source: Source::Bytes(bytes), start, path: None }, &header))
    }

    fn on_disk(op: &'static str, path: &Path, access: Access<'a>) -> Result<Self> {
        let attempt = || {
            let (mut file, length) = open_regular(op, path)?;
            match Index::read(op, &mut file, length)? {
                Some(index) => Self::sharded(op, path, index, access),
                None => shard(op, path, (file, length), access)
                    .map(|(shard, header)| Self::single(shard, &header)),
            }
        };
        attempt().map_err(inside(path.display()))
    }

    fn single(shard: Shard<'a>, header: &Metadata) -> Self {
        let tensors = header.tensors().into_iter().map(|(name, info)| (name, (0, info.clone())));
        let (metadata, path) = (text_of(header).collect(), shard.path.clone());
        Self { shards: vec![shard], tensors: tensors.collect(), metadata, path, cast: None }
    }

    fn sharded(op: &'static str, path: &Path, index: Index, access: Access<'a>) -> Result<Self> {
        let (mut shards, mut tensors, mut metadata) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (relative, names) in index.shards {
            let place = || inside(format!("shard {relative:?}"));
            let path = path.with_file_name(&relative);
            let opened = open_regular(op, &path).and_then(|file| shard(op, &path, file, access));
            let (shard, header) = opened.map_err(place())?;
            for name in names {
                let Some(info) = header.info(&name) else {
                    let reason =
                        format!("it lacks the tensor {name:?}, which the index puts there");
                    return Err(place()(malformed(op, reason)));
                };
                tensors.push((name, (shards.len(), info.clone())));
            }
            metadata.extend(text_of(&header));
            shards.push(shard);
        }
        metadata.extend(index.metadata);
        let path = Some(path.display().to_string());
        Ok(Self { shards, tensors: tensors.into_iter().collect(), metadata, path, cast: None })
    }

    /// Lets [`load`](Self::load) and the loads of structs read any float type as any other, rounded
    /// as by `cast`. So a model that was saved in `f32` loads as `f16`.
    #[inline]
    #[must_use]
    pub fn casting_floats(self) -> Self {
        Self { cast: Some(|tensor, dtype| tensor.view().cast(dtype)), ..self }
    }

    /// The names of the tensors, sorted.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tensors.iter().map(|(name, _)| name)
    }

    /// The text that was saved beside the tensors, in all the shards and in their index.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// The shape of a tensor.
    ///
    /// # Errors
    ///
    /// If no tensor has this name.
    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        self.with("safetensors::shape", name, |_, _, info| Ok(&info.shape[..]))
    }

    /// The element type of a tensor.
    ///
    /// # Errors
    ///
    /// If no tensor has this name, or its type is no element, as the 8-bit floats are not.
    pub fn dtype(&self, name: &str) -> Result<DType> {
        self.with("safetensors::dtype", name, |op, _, info| dtype_of(op, info))
    }

    /// Copies a tensor out of the file.
    ///
    /// # Errors
    ///
    /// If no tensor has this name, it has another element type or shape, or reading fails.
    pub fn load<T: Element, S: Shape>(&self, name: &str) -> Result<Tensor<T, S>> {
        self.with("safetensors::load", name, |op, shard, info| {
            let is_other_float = |it: DType| it.is_float() && T::DTYPE.is_float() && it != T::DTYPE;
            match (self.cast, dtype_of(op, info)) {
                (Some(cast), Ok(stored)) if is_other_float(stored) => {
                    fit::<T, S>(op, |_| true, spell(stored), &info.shape)?;
                    Ok(cast(&read(op, shard, info)?, T::DTYPE)?.into_typed()?)
                }
                _ => filled(shape_of::<T, S>(op, info)?, |bytes| shard.read(op, info, bytes)),
            }
        })
    }

    /// Copies a tensor of any type and shape out of the file. It keeps its name.
    ///
    /// # Errors
    ///
    /// As for [`dtype`](Self::dtype), and if the rank is above 8 or reading fails.
    pub fn load_dyn(&self, name: &str) -> Result<DynTensor> {
        self.with("safetensors::load_dyn", name, |op, shard, info| {
            Ok(read(op, shard, info)?.with_name(name))
        })
    }

    /// Views a tensor in place.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), and if the reader came from [`open`](Self::open) or the data is
    /// not aligned for `T`. `load` works in both cases.
    pub fn view<T: Element, S: Shape>(&self, name: &str) -> Result<View<'_, T, S>> {
        self.with("safetensors::view", name, |op, shard, info| {
            let shape = shape_of::<T, S>(op, info)?;
            in_place(op, shard, info, T::DTYPE, &shape.extents())?.typed()
        })
    }

    /// Views a tensor of any type and shape in place.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    pub fn view_dyn(&self, name: &str) -> Result<DynView<'_>> {
        self.with("safetensors::view_dyn", name, |op, shard, info| {
            in_place(op, shard, info, dtype_of(op, info)?, &info.shape)
        })
    }

    /// Finds a tensor, and names it and the file in any error.
    fn with<'s, R>(
        &'s self,
        op: &'static str,
        name: &str,
        work: impl FnOnce(&'static str, &'s Shard<'a>, &'s TensorInfo) -> Result<R>,
    ) -> Result<R> {
        let (shard, info) = self.tensors.get(op, name).map_err(inside_any(self.path.as_deref()))?;
        let shard = &self.shards[*shard];
        work(op, shard, info)
            .map_err(inside(format_args!("tensor {name:?}")))
            .map_err(inside_any(shard.path.as_deref()))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.tensors.iter();
        let entries = entries.map(|(name, (_, it))| (name, format!("{} {:?}", it.dtype, it.shape)));
        f.debug_map().entries(entries).finish()
    }
}

fn shard<'a>(
    op: &'static str,
    path: &Path,
    (mut file, length): (File, u64),
    access: Access<'a>,
) -> Result<(Shard<'a>, Metadata)> {
    let (start, header) = read_header(op, &mut file, length)?;
    let source = access(file).map_err(io_error(op))?;
    Ok((Shard { source, start, path: Some(path.display().to_string()) }, header))
}

fn text_of(header: &Metadata) -> impl Iterator<Item = (String, String)> {
    header.metadata().clone().into_iter().flatten()
}

fn read(op: &'static str, shard: &Shard<'_>, info: &TensorInfo) -> Result<DynTensor> {
    let mut tensor = DynTensor::zeros(dtype_of(op, info)?, &info.shape)?;
    shard.read(op, info, tensor.as_bytes_mut()?)?;
    Ok(tensor)
}

fn in_place<'s>(
    op: &'static str,
    shard: &'s Shard<'_>,
    info: &TensorInfo,
    dtype: DType,
    shape: &[usize],
) -> Result<DynView<'s>> {
    DynView::from_bytes(dtype, shape, shard.bytes(op, info)?).map_err(|error| match error {
        Error::Misaligned { align, .. } => {
            malformed(op, format!("the data is not aligned to {align} bytes; call `load`"))
        }
        other => other,
    })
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
