//! NumPy's `.npy` files. Needs the feature `npy`.
//!
//! ```
//! use tenspan::npy;
//! use tenspan::prelude::*;
//!
//! let mut file = Vec::new();
//! npy::write(&mut file, &Tensor::matrix([[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]]))?;
//! let points: Tensor<f32, shape![_, 3]> = npy::read(&file[..])?;
//! assert_eq!(points[[1, 0]], 4.0);
//! # Ok::<(), tenspan::Error>(())
//! ```
//!
//! A [`Mask`](crate::Mask) is NumPy's `bool`, an array element is stored as trailing axes, and a
//! struct is a structured type with the same field names. No value is ever converted to another type.

mod descr;
mod header;

use std::io::{Read, Write};
use std::path::Path;
use std::vec::Vec;

use descr::{Descr, Plan};
use header::Header;

use super::elements::{filled, fit, items, unpacked_view, with_bytes};
use super::file::{self, check_length, inside, io_error, malformed, read_up_to};
use crate::dynamic::{DynTensor, DynView, DynViewMut};
use crate::layout::check::packed_size;
use crate::{DType, Element, Error, Extents, Result, Shape, Tensor};

/// Loads a file of either order and either byte order as a row-major tensor.
///
/// # Errors
///
/// If the file cannot be read, has another element type or shape, or is not as long as its header
/// says. All of that is checked before the tensor is allocated.
pub fn load<T: Element, S: Shape>(path: impl AsRef<Path>) -> Result<Tensor<T, S>> {
    with_file("npy::load", path.as_ref(), |source| source.typed())
}

/// Loads a file of any scalar or complex type. A file in Fortran order gives column-major strides.
///
/// # Errors
///
/// As for [`load`], and for a structured type, which needs its struct.
pub fn load_dyn(path: impl AsRef<Path>) -> Result<DynTensor> {
    with_file("npy::load_dyn", path.as_ref(), |source| source.dynamic())
}

/// As [`load`], for the next array of a stream. It reads nothing beyond that array.
///
/// # Errors
///
/// As for [`load`]. The tensor is allocated once all of its data has arrived.
pub fn read<T: Element, S: Shape>(mut reader: impl Read) -> Result<Tensor<T, S>> {
    Source::new("npy::read", &mut reader, None)?.typed()
}

/// As [`load_dyn`], for the next array of a stream.
///
/// # Errors
///
/// As for [`load_dyn`].
pub fn read_dyn(mut reader: impl Read) -> Result<DynTensor> {
    Source::new("npy::read_dyn", &mut reader, None)?.dynamic()
}

/// Saves a host view, or a reference to a host tensor. Column-major data is saved in Fortran order.
///
/// # Errors
///
/// For `bf16`, which NumPy lacks, and if the file cannot be written. An old file then stays whole.
pub fn save<'a>(path: impl AsRef<Path>, tensor: impl Into<DynView<'a>>) -> Result<()> {
    let (op, view) = ("npy::save", tensor.into());
    file::replace(op, path.as_ref(), |writer| write_to(op, writer, view))
}

/// As [`save`], to a stream.
///
/// # Errors
///
/// For `bf16`, and if the writer fails.
pub fn write<'a>(mut writer: impl Write, tensor: impl Into<DynView<'a>>) -> Result<()> {
    write_to("npy::write", &mut writer, tensor.into())
}

fn write_to(op: &'static str, writer: &mut dyn Write, view: DynView<'_>) -> Result<()> {
    let view = unpacked_view(op, view)?;
    let reversed = view.permute(&reversed_axes(view.rank()))?;
    let is_fortran = !view.is_contiguous() && reversed.is_contiguous();
    let header =
        Header { descr: Descr::of(op, view.dtype())?, shape: view.region().extents, is_fortran };
    let header = header.to_bytes(op)?;
    let write = |data: &[u8]| {
        writer.write_all(&header)?;
        writer.write_all(data)?;
        writer.flush()
    };
    with_bytes(if is_fortran { reversed } else { view }, write)?.map_err(io_error(op))
}

fn reversed_axes(rank: usize) -> Extents {
    Extents::from_fn(rank, |axis| rank - 1 - axis)
}

fn with_file<R>(
    op: &'static str,
    path: &Path,
    load: impl FnOnce(Source<'_>) -> Result<R>,
) -> Result<R> {
    file::open(op, path)
        .and_then(|(mut file, length)| load(Source::new(op, &mut file, length)?))
        .map_err(inside(path.display()))
}

/// An array whose header has been read.
struct Source<'a> {
    op: &'static str,
    header: Header,
    reader: &'a mut dyn Read,
    /// The bytes after the header, if they are known.
    length: Option<u64>,
    /// The data of a stream, which has no length to check.
    arrived: Option<Vec<u8>>,
}

impl<'a> Source<'a> {
    fn new(op: &'static str, reader: &'a mut dyn Read, length: Option<u64>) -> Result<Self> {
        let (header, taken) = Header::read(op, reader)?;
        let length = length.map(|length| length.saturating_sub(taken));
        Ok(Self { op, header, reader, length, arrived: None })
    }

    fn typed<T: Element, S: Shape>(mut self) -> Result<Tensor<T, S>> {
        let Header { descr, shape, .. } = &self.header;
        let (item, mut plan) = (items(T::DTYPE).0, Plan::default());
        let shape = fit::<T, S>(self.op, |item| plan.make(descr, item), descr, shape)?;
        self.expect_data(&plan)?;
        filled(shape, |bytes| self.fill_row_major(&plan, item, bytes))
    }

    fn dynamic(mut self) -> Result<DynTensor> {
        let (descr, mut plan) = (&self.header.descr, Plan::default());
        let Some(dtype) = descr.dtype().filter(|&dtype| plan.make(descr, dtype)) else {
            let hint = if descr.is_record() { "; load it as a tensor of a struct" } else { "" };
            let reason =
                std::format!("a dynamic tensor cannot hold the file's type, {descr}{hint}");
            return Err(malformed(self.op, reason));
        };
        self.expect_data(&plan)?;
        self.in_file_order(&plan, dtype)
    }

    /// Makes sure that the data is there.
    fn expect_data(&mut self, plan: &Plan) -> Result<()> {
        let stated = packed_size(self.op, self.header.shape, plan.stored_size())? as u64;
        let actual = match self.length {
            Some(length) => length,
            None => {
                self.arrived.insert(read_up_to(self.op, &mut self.reader, stated)?).len() as u64
            }
        };
        check_length(self.op, stated, actual)
    }

    fn fill_row_major(&mut self, plan: &Plan, dtype: DType, bytes: &mut [u8]) -> Result<()> {
        if !self.header.is_fortran {
            return self.fill(plan, bytes);
        }
        let stored = self.in_file_order(plan, dtype)?;
        DynViewMut::from_bytes(dtype, &self.header.shape, bytes)?.assign(&stored)
    }

    /// The tensor in the order of the file.
    fn in_file_order(&mut self, plan: &Plan, dtype: DType) -> Result<DynTensor> {
        let (shape, rank) = (self.header.shape, self.header.shape.len());
        let order = match self.header.is_fortran {
            true => reversed_axes(rank),
            false => Extents::from_fn(rank, |axis| axis),
        };
        let mut tensor = DynTensor::zeros(dtype, &Extents::from_fn(rank, |at| shape[order[at]]))?;
        self.fill(plan, tensor.as_bytes_mut()?)?;
        tensor.share().permute(&order)?.try_unshare().map_err(Error::from)
    }

    fn fill(&mut self, plan: &Plan, bytes: &mut [u8]) -> Result<()> {
        match &self.arrived {
            Some(arrived) => plan.read(&mut &arrived[..], bytes),
            None => plan.read(self.reader, bytes),
        }
        .map_err(io_error(self.op))
    }
}
