//! The packed layouts that algorithms work on.

use crate::layout::check::same_steps;
use crate::layout::{ByteStrides, Geometry, Region};
use crate::{Extents, MAX_RANK};

/// The layout that an operation needs.
#[derive(Clone, Copy)]
pub enum Packing {
    Any,
    RowMajor,
    /// Row-major once this axis is moved to the end.
    Along(usize),
}

impl Packing {
    pub fn strides(self, extents: Extents, size: usize) -> ByteStrides {
        let Self::Along(axis) = self else {
            return Geometry::row_major(extents, size as isize).strides;
        };
        let mut moved = extents;
        moved[axis..].rotate_left(1);
        let mut strides = Geometry::row_major(moved, size as isize).strides;
        strides[axis..extents.len()].rotate_right(1);
        strides
    }

    pub fn describes<H>(self, region: &Region<H>) -> bool {
        let wanted = || self.strides(region.extents, region.dtype.size());
        matches!(self, Self::Any)
            || region.count() == 0
            || same_steps(&region.extents, &region.strides, &wanted())
    }
}

/// Packed elements under other extents with the same product.
pub fn reshaped<H: Copy>(packed: &Region<H>, extents: &[usize]) -> Region<H> {
    let extents = Extents::from_fn(extents.len(), |axis| extents[axis]);
    let strides = Packing::RowMajor.strides(extents, packed.dtype.size());
    Region { extents, strides, ..*packed }
}

/// Elements that are packed along `axis`, as `[rows, len]`.
pub fn as_rows<H: Copy>(packed: &Region<H>, axis: usize) -> Region<H> {
    let rows = packed.geometry().without(axis).extents.iter().product();
    reshaped(packed, &[rows, packed.extents[axis]])
}

/// The same elements with `axis` first.
pub fn axis_first<H: Copy>(region: &Region<H>, axis: usize) -> Region<H> {
    let mut order: [usize; MAX_RANK] = core::array::from_fn(|axis| axis);
    order[..=axis].rotate_right(1);
    region.part(region.geometry().permute(&order))
}
