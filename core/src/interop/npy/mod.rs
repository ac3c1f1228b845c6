//! NumPy's `.npy` files. Needs the feature `npy`, which is a default one.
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
mod literal;
mod source;

use std::io::{Read, Write};
use std::path::Path;

use descr::Descr;
use header::Header;
pub(super) use source::Source;

use super::elements::{unpacked_view, with_bytes};
use super::file::{self, inside, io_error};
use super::replace::replace;
use crate::dynamic::{DynTensor, DynView};
use crate::{Element, Extents, Result, Shape, Tensor};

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
/// [`Error::EndOfStream`](crate::Error::EndOfStream) after the last array, and otherwise as for
/// [`load`]. The tensor is allocated once all of its data has arrived.
pub fn read<T: Element, S: Shape>(mut reader: impl Read) -> Result<Tensor<T, S>> {
    Source::next("npy::read", &mut reader)?.typed()
}

/// As [`load_dyn`], for the next array of a stream.
///
/// # Errors
///
/// As for [`load_dyn`], and for [`read`] after the last array.
pub fn read_dyn(mut reader: impl Read) -> Result<DynTensor> {
    Source::next("npy::read_dyn", &mut reader)?.dynamic()
}

/// Saves a host view, or a reference to a host tensor. Column-major data is saved in Fortran order.
///
/// # Errors
///
/// For `bf16` and 8-bit floats, which NumPy lacks, and if the file cannot be written. An old file then stays whole.
pub fn save<'a>(path: impl AsRef<Path>, tensor: impl Into<DynView<'a>>) -> Result<()> {
    let (op, view) = ("npy::save", tensor.into());
    replace(op, path.as_ref(), |writer| write_to(op, writer, view))
}

/// As [`save`], to a stream.
///
/// # Errors
///
/// For `bf16` and 8-bit floats, and if the writer fails.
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
