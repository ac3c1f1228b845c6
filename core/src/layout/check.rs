//! The checks that establish a view's invariants.

use core::alloc::Layout as Block;
use core::ops::Range;

use super::{ByteStrides, Region, span};
use crate::shape::{Extents, MAX_RANK, each_axis};
use crate::{DType, Error, Result};

/// Whether the non-zero extents and the element size multiply to at most `isize::MAX`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub const fn fits(shape: Extents, element_size: usize) -> bool {
    let (extents, mut size) = (shape.as_slice(), element_size);
    each_axis!(axis < extents.len() => {
        size = size.saturating_mul(if extents[axis] == 0 { 1 } else { extents[axis] });
    });
    size <= isize::MAX as usize
}

/// The bytes of a packed tensor of this shape.
///
/// # Errors
///
/// If the non-zero extents and the element size multiply to more than `isize::MAX`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn packed_size(op: &'static str, shape: Extents, element_size: usize) -> Result<usize> {
    if !fits(shape, element_size.max(1)) {
        return Err(Error::Overflow { op, shape: shape.into(), element_size });
    }
    let mut bytes = element_size;
    each_axis!(axis < shape.len() => bytes *= shape[axis]);
    Ok(bytes)
}

/// Whether two sets of strides reach the same bytes for each index. Strides that are never taken
/// do not count.
#[inline]
pub fn same_steps(extents: &[usize], a: &ByteStrides, b: &ByteStrides) -> bool {
    extents.contains(&0) || (0..extents.len()).all(|axis| extents[axis] == 1 || a[axis] == b[axis])
}

impl<H> Region<H> {
    /// Checks sizes and alignment, and returns the span.
    ///
    /// # Errors
    ///
    /// If a size overflows, or an element would be misaligned.
    pub fn validate(&self, op: &'static str) -> Result<Range<isize>> {
        let (shape, element_size, align) = (self.extents, self.dtype.size(), self.dtype.align());
        if packed_size(op, shape, element_size)? == 0 {
            return Ok(0..0);
        }
        let overflow = || Error::Overflow { op, shape: shape.into(), element_size };
        let span = span(&shape, &self.strides, element_size).ok_or_else(overflow)?;
        let taken = shape.iter().zip(self.strides).filter(|&(&extent, _)| extent > 1);
        let mut values =
            taken.map(|(_, stride)| stride.unsigned_abs()).chain([self.address.addr()]);
        if let Some(value) = values.find(|value| !value.is_multiple_of(align)) {
            return Err(Error::Misaligned { op, value, align });
        }
        Ok(span)
    }

    /// As `validate`, and also refuses null, and overlap in a region that is to be written.
    ///
    /// # Errors
    ///
    /// If the region cannot be a view.
    pub fn check_view(&self, op: &'static str, is_mut: bool) -> Result<Range<isize>> {
        let span = self.validate(op)?;
        if self.address.is_null() && !span.is_empty() {
            return Err(Error::Null { op, shape: self.extents.into() });
        }
        if is_mut && self.may_overlap() {
            return Err(self.geometry().refuse(op, "free of overlap, as a mutable view must be"));
        }
        Ok(span)
    }

    /// The strides in elements. One that is never taken is rounded towards zero.
    ///
    /// # Errors
    ///
    /// If a stride that is taken is no whole number of elements.
    pub fn element_strides(&self, op: &'static str) -> Result<ByteStrides> {
        let size = self.dtype.size() as isize;
        let strides = self.strides.map(|stride| stride / size);
        if !same_steps(&self.extents, &self.strides, &strides.map(|stride| stride * size)) {
            return Err(self.geometry().refuse(op, "strided by whole elements"));
        }
        Ok(strides)
    }

    /// Whether two indices might reach the same byte. It is false when each stride steps over all
    /// that the smaller strides reach, which holds for every view of a packed tensor.
    pub fn may_overlap(&self) -> bool {
        if self.extents.contains(&0) {
            return false;
        }
        let mut axes = [(0, 1); MAX_RANK];
        for (axis, &extent) in self.extents.iter().enumerate() {
            axes[axis] = (self.strides[axis].unsigned_abs(), extent);
        }
        axes.sort_unstable();
        let mut reach = self.dtype.size();
        axes.into_iter().filter(|&(_, extent)| extent > 1).any(|(stride, extent)| {
            let overlaps = stride < reach;
            reach = reach.saturating_add(stride.saturating_mul(extent - 1));
            overlaps
        })
    }
}

/// The pitch and the allocation of rows that start at multiples of `align`.
///
/// # Errors
///
/// If their size overflows.
pub fn pitched_block(
    op: &'static str,
    dtype: DType,
    shape: Extents,
    align: usize,
) -> Result<(usize, Block)> {
    let (element_size, align) = (dtype.size(), align.max(dtype.align()));
    packed_size(op, shape, element_size)?;
    // The row is at most `isize::MAX`, so rounding it up does not wrap.
    let pitch = (shape[1..].iter().product::<usize>() * element_size).next_multiple_of(align);
    let bytes = pitch.checked_mul(shape[0]).filter(|_| isize::try_from(pitch).is_ok());
    let block = bytes.and_then(|bytes| Block::from_size_align(bytes, align).ok());
    Ok((pitch, block.ok_or_else(|| Error::Overflow { op, shape: shape.into(), element_size })?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Element;

    fn plan(shape: &[usize]) -> Result<(usize, usize)> {
        let planned = pitched_block("test", <[u8; 3]>::DTYPE, Extents::new(shape).unwrap(), 512);
        planned.map(|(pitch, block)| (pitch, block.size()))
    }

    #[test]
    fn a_pitch_is_whole_bytes_and_its_padding_counts_towards_overflow() {
        assert_eq!(plan(&[5, 641]).unwrap(), (2048, 10240));
        assert_eq!(plan(&[0, 1]).unwrap(), (512, 0));
        assert_eq!(plan(&[7, 0]).unwrap(), (0, 0));
        for shape in [[1 << 32, 1 << 32], [1 << 55, 1], [0, isize::MAX as usize / 3]] {
            assert!(matches!(plan(&shape), Err(Error::Overflow { .. })), "{shape:?}");
        }
    }
}
