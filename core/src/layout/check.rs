//! The checks that establish a view's invariants.

use core::ops::Range;

use super::{ByteStrides, Region, span};
use crate::shape::{Extents, MAX_RANK, each_axis};
use crate::{Error, Result};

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
