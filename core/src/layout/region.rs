//! A view with its types erased.

use core::ops::Range;

use super::Geometry;
use crate::element::DType;
use crate::shape::{Extents, MAX_RANK};

/// One byte stride for each axis. Entries beyond the rank are zero.
pub type ByteStrides = [isize; MAX_RANK];

/// What a typed view lowers to. It borrows nothing, so only `unsafe` code reads through it.
///
/// A region that comes from a view has the invariants listed on [`Span`](crate::Span).
#[derive(Clone, Copy, Debug)]
pub struct Region<H> {
    /// The element whose indices are all zero.
    pub address: *mut u8,
    /// The element type.
    pub dtype: DType,
    /// The shape.
    pub extents: Extents,
    /// The distance in bytes between neighbours on each axis.
    pub strides: ByteStrides,
    /// The memory's handle.
    pub handle: H,
}

impl<H> Region<H> {
    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.extents.iter().product()
    }

    /// The same elements with another handle.
    #[inline(always)]
    pub fn with_handle<To>(&self, handle: To) -> Region<To> {
        let Self { address, dtype, extents, strides, .. } = *self;
        Region { address, dtype, extents, strides, handle }
    }

    /// The extents and strides, for a view operation.
    #[inline]
    pub fn geometry(&self) -> Geometry {
        Geometry::new(self.extents, self.strides)
    }

    /// The region that a view operation on `geometry()` gave. An empty one stays at this address.
    #[inline]
    pub fn part(&self, geometry: Geometry) -> Self
    where
        H: Copy,
    {
        let offset = if geometry.is_empty() { 0 } else { geometry.offset };
        let (extents, strides) = (geometry.extents, geometry.strides);
        Self { address: self.address.wrapping_offset(offset), extents, strides, ..*self }
    }

    /// The bytes from the lowest touched to the highest, relative to `address`.
    pub fn span(&self) -> Range<isize> {
        span(&self.extents, &self.strides, self.dtype.size()).expect("a view's span fits in isize")
    }
}

/// The bytes that these strides touch around the first element, or `None` on overflow.
pub const fn span(
    extents: &[usize],
    strides: &[isize],
    element_size: usize,
) -> Option<Range<isize>> {
    let (mut low, mut high, mut axis) = (0i128, element_size as i128, 0);
    while axis < extents.len() {
        if extents[axis] == 0 {
            return Some(0..0);
        }
        let reach = (extents[axis] - 1) as i128 * strides[axis] as i128;
        if reach < 0 {
            low = low.saturating_add(reach);
        } else {
            high = high.saturating_add(reach);
        }
        axis += 1;
    }
    if high.saturating_sub(low) > isize::MAX as i128 {
        None
    } else {
        Some(low as isize..high as isize)
    }
}
