//! Element types as other formats see them: scalars, with arrays as trailing axes.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Display;

use super::complex::Parts;
use crate::dynamic::{DynTensor, DynView};
use crate::element::Form;
use crate::layout::Region;
use crate::{DType, Element, Error, MAX_RANK, Result, Shape, Tensor};

pub(super) const COMPLEX64: DType = Parts::<f32>::DTYPE;
pub(super) const COMPLEX128: DType = Parts::<f64>::DTYPE;

/// A type without the names of its structs, which no format stores: `{x: f32, id: [u8; 4]}`.
pub(super) fn spell(dtype: DType) -> String {
    match dtype.form() {
        Form::Struct(_) if dtype == COMPLEX64 => "Complex<f32>".into(),
        Form::Struct(_) if dtype == COMPLEX128 => "Complex<f64>".into(),
        Form::Array(array) => format!("[{}; {}]", spell(array.element), array.len),
        Form::Struct(record) => {
            braced(record.fields.iter().map(|field| (field.name, spell(field.dtype))))
        }
        Form::Scalar(scalar) => scalar.name.into(),
    }
}

pub(super) fn braced<'a>(fields: impl Iterator<Item = (&'a str, String)>) -> String {
    let fields: Vec<_> = fields.map(|(name, dtype)| format!("{name}: {dtype}")).collect();
    format!("{{{}}}", fields.join(", "))
}

/// The items of nested arrays, and the arrays' lengths from the outermost in.
pub(super) fn items(mut dtype: DType) -> (DType, Vec<usize>) {
    let mut lengths = Vec::new();
    while let DType::Array(array) = dtype {
        lengths.push(array.len);
        dtype = array.element;
    }
    (dtype, lengths)
}

/// The scalars of one element with their offsets, in the order of their declaration.
pub(super) fn scalars(dtype: DType) -> Vec<(DType, usize)> {
    fn visit(dtype: DType, at: usize, found: &mut Vec<(DType, usize)>) {
        match dtype.form() {
            Form::Array(array) => (0..array.len)
                .for_each(|index| visit(array.element, at + index * array.element.size(), found)),
            Form::Struct(record) => {
                record.fields.iter().for_each(|field| visit(field.dtype, at + field.offset, found));
            }
            Form::Scalar(_) => found.push((dtype, at)),
        }
    }
    let mut found = Vec::new();
    visit(dtype, 0, &mut found);
    found
}

/// The same bytes, with array elements as trailing axes.
pub(super) fn unpacked<H: Copy>(op: &'static str, mut region: Region<H>) -> Result<Region<H>> {
    let rank = region.extents.len() + items(region.dtype).1.len();
    if rank > MAX_RANK {
        return Err(Error::TooManyAxes { op, rank });
    }
    while let DType::Array(array) = region.dtype {
        let geometry = region.geometry().unpack(array.len, array.element.size());
        region = Region { dtype: array.element, ..region.part(geometry) };
    }
    Ok(region)
}

/// As [`unpacked`].
pub(super) fn unpacked_view<'a>(op: &'static str, view: DynView<'a>) -> Result<DynView<'a>> {
    let region = unpacked(op, view.region())?;
    region.validate(op)?;
    // SAFETY: the region reaches the bytes that `view` borrows, and is aligned.
    Ok(unsafe { DynView::from_region(region) })
}

/// The shape `S` of a stored tensor, whose last axes may be the arrays of `T`. `holds` says whether
/// it has elements of a type, and `actual` names the type that it has.
pub(super) fn fit<T: Element, S: Shape>(
    op: &'static str,
    holds: impl FnOnce(DType) -> bool,
    actual: impl Display,
    shape: &[usize],
) -> Result<S> {
    let (item, lengths) = items(T::DTYPE);
    let typed = shape.strip_suffix(&lengths[..]).and_then(|extents| S::new(extents).ok());
    typed.filter(|_| holds(item)).ok_or_else(|| Error::Unexpected {
        op,
        expected: format!("{} {}", spell(T::DTYPE), S::OUTLINE),
        actual: format!("{actual} {shape:?}"),
    })
}

/// A tensor whose bytes `fill` writes.
pub(super) fn filled<T: Element, S: Shape>(
    shape: S,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<Tensor<T, S>> {
    let mut tensor = Tensor::zeros(shape)?;
    fill(crate::dynamic::DynViewMut::from(&mut tensor).as_bytes_mut()?)?;
    Ok(tensor)
}

/// Calls `use_bytes` with the elements in row-major order and each true mask as 1, which is what
/// other readers assume. It copies only if they are not so already.
pub(super) fn with_bytes<R>(view: DynView<'_>, use_bytes: impl FnOnce(&[u8]) -> R) -> Result<R> {
    let (dtype, size) = (items(view.dtype()).0, items(view.dtype()).0.size().max(1));
    let masks = scalars(dtype).into_iter().filter(|&(scalar, _)| scalar == DType::Mask);
    let masks: Vec<_> = masks.map(|(_, at)| at).collect();
    let is_plain = |bytes: &&[u8]| {
        masks.iter().all(|&at| bytes.chunks_exact(size).all(|element| element[at] <= 1))
    };
    if let Some(bytes) = view.as_bytes().ok().filter(is_plain) {
        return Ok(use_bytes(bytes));
    }
    let mut copy: DynTensor = view.to_tensor()?;
    let bytes = copy.as_bytes_mut()?;
    for &at in &masks {
        bytes.chunks_exact_mut(size).for_each(|element| element[at] = element[at].min(1));
    }
    Ok(use_bytes(bytes))
}
