//! The arithmetic of the view operations, on plain numbers.
//!
//! Every result reaches only elements of its source. Two indices of a result reach the same element
//! only if that was so in the source, or after `broadcast` or `windows`. A stride that is never
//! taken can be anything, so stride arithmetic wraps. With constant inputs all of it folds away.

use core::ops::{Bound, RangeBounds};

use super::ByteStrides;
use super::check::packed_size;
use crate::shape::{Extents, MAX_RANK, each_axis};
use crate::{Error, Result};

/// Extents and byte strides, and how far the first element has moved.
///
/// Each method panics on an axis that does not exist, and on a result above rank 8.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The shape.
    pub extents: Extents,
    /// Zero beyond the rank.
    pub strides: ByteStrides,
    /// Bytes from the source's first element. It means nothing if the shape is empty.
    pub offset: isize,
}

#[expect(missing_docs, reason = "each method is documented at the view operation of its name")]
impl Geometry {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(extents: Extents, strides: ByteStrides) -> Self {
        Self { extents, strides, offset: 0 }
    }

    /// Packed in row-major order, with `step` as the last stride.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn row_major(extents: Extents, mut step: isize) -> Self {
        let mut strides = [0; MAX_RANK];
        each_axis!(back < extents.len() => {
            let axis = extents.len() - 1 - back;
            strides[axis] = step;
            step = step.wrapping_mul(extents[axis] as isize);
        });
        Self::new(extents, strides)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        let mut empty = false;
        each_axis!(axis < self.extents.len() => empty |= self.extents[axis] == 0);
        empty
    }

    /// A geometry of `rank` axes at the same offset. `axis` gives each extent and stride.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rebuild(&self, rank: usize, axis: impl Fn(usize) -> (usize, isize)) -> Self {
        assert!(rank <= MAX_RANK);
        let (mut extents, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        each_axis!(at < rank => (extents[at], strides[at]) = axis(at));
        Self { extents: Extents::from_array(rank, extents), strides, offset: self.offset }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn axis(&self, axis: usize) -> (usize, isize) {
        (self.extents[axis], self.strides[axis])
    }

    /// Puts the axes of `new` in place of `count` axes from `first` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn splice(&self, first: usize, count: usize, new: Self) -> Self {
        let added = new.extents.len();
        assert!(first + count <= self.extents.len());
        self.rebuild(
            self.extents.len() - count + added,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |at| match at.checked_sub(first) {
                None => self.axis(at),
                Some(inner) if inner < added => new.axis(inner),
                Some(_) => self.axis(at - added + count),
            },
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn axes<const N: usize>(&self, axes: [(usize, isize); N]) -> Self {
        self.rebuild(
            N,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |at| axes[at],
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(mut self, axis: usize, steps: usize) -> Self {
        self.offset = self.offset.wrapping_add(self.strides[axis].wrapping_mul(steps as isize));
        self
    }

    /// Drops an axis, as indexing it at 0 does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn without(&self, axis: usize) -> Self {
        self.splice(axis, 1, self.axes([]))
    }

    /// Keeps one axis, as indexing all others at 0 does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn only(&self, axis: usize) -> Self {
        self.axes([self.axis(axis)])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn index_axis(self, op: &'static str, axis: usize, index: usize) -> Result<Self> {
        if index >= self.extents[axis] {
            return Err(Error::Index {
                op,
                index: index as i128,
                axis,
                shape: self.extents.into(),
            });
        }
        Ok(self.advance(axis, index).without(axis))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn slice(
        self,
        op: &'static str,
        axis: usize,
        range: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.extents[axis],
        };
        if start > end || end > self.extents[axis] {
            return Err(Error::Range { op, start, end, axis, shape: self.extents.into() });
        }
        let mut part = self.advance(axis, start);
        part.extents[axis] = end - start;
        Ok(part)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flip(self, axis: usize) -> Self {
        let mut flipped = self.advance(axis, self.extents[axis].saturating_sub(1));
        flipped.strides[axis] = self.strides[axis].wrapping_neg();
        flipped
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn step_by(self, op: &'static str, axis: usize, step: isize) -> Result<Self> {
        if step == 0 {
            return Err(Error::Zero { op, what: "step", axis, shape: self.extents.into() });
        }
        let mut stepped = if step < 0 { self.flip(axis) } else { self };
        stepped.extents[axis] = self.extents[axis].div_ceil(step.unsigned_abs());
        stepped.strides[axis] = self.strides[axis].wrapping_mul(step);
        Ok(stepped)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn insert_axis(self, axis: usize) -> Self {
        self.splice(axis, 0, self.axes([(1, 0)]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remove_axis(self, op: &'static str, axis: usize) -> Result<Self> {
        if self.extents[axis] != 1 {
            return Err(Error::NotOne { op, axis, shape: self.extents.into() });
        }
        Ok(self.without(axis))
    }

    /// `order` holds each axis once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn permute(self, order: &[usize]) -> Self {
        self.rebuild(
            self.extents.len(),
            #[cfg_attr(not(debug_assertions), inline(always))]
            |at| self.axis(order[at]),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn transpose(self) -> Self {
        let rows = self.extents.len() - 2;
        self.splice(rows, 2, self.axes([self.axis(rows + 1), self.axis(rows)]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn diagonal(self) -> Self {
        let rows = self.extents.len() - 2;
        let ((height, down), (width, across)) = (self.axis(rows), self.axis(rows + 1));
        self.splice(rows, 2, self.axes([(height.min(width), down.wrapping_add(across))]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn broadcast(self, op: &'static str, to: Extents, element_size: usize) -> Result<Self> {
        let mut pairs = self.extents.iter().rev().zip(to.iter().rev());
        if self.extents.len() > to.len() || pairs.any(|(&from, &to)| from != to && from != 1) {
            return Err(Error::ShapeMismatch { op, left: self.extents.into(), right: to.into() });
        }
        packed_size(op, to, element_size)?;
        let added = to.len() - self.extents.len();
        Ok(self.rebuild(
            to.len(),
            #[cfg_attr(not(debug_assertions), inline(always))]
            |at| match at.checked_sub(added) {
                Some(axis) if self.extents[axis] != 1 => (to[at], self.strides[axis]),
                _ => (to[at], 0),
            },
        ))
    }

    /// `into` holds as many elements as the axis.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unflatten(
        self,
        op: &'static str,
        axis: usize,
        into: Extents,
        element_size: usize,
    ) -> Result<Self> {
        let split = self.splice(axis, 1, Self::row_major(into, self.strides[axis]));
        // An empty axis can be split into 0 and anything.
        packed_size(op, split.extents, element_size)?;
        Ok(split)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flatten(self, op: &'static str, first: usize, last: usize) -> Result<Self> {
        let (mut count, mut stride, mut even) = (1, self.strides[last], true);
        for axis in (first..last + 1).rev() {
            if count == 1 {
                stride = self.strides[axis];
            } else if self.extents[axis] > 1 {
                even &= stride.checked_mul(count as isize) == Some(self.strides[axis]);
            }
            count *= self.extents[axis];
        }
        if !even && !self.is_empty() {
            return Err(self.refuse(op, "evenly spaced along the flattened axes"));
        }
        Ok(self.splice(first, last - first + 1, self.axes([(count, stride)])))
    }

    /// The axes of the grid, and then those of a tile.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tiles(self, op: &'static str, tile: Extents, element_size: usize) -> Result<Self> {
        let rank = self.extents.len();
        if (0..rank).any(|axis| tile[axis] == 0 || !self.extents[axis].is_multiple_of(tile[axis])) {
            return Err(Error::Indivisible { op, shape: self.extents.into(), by: tile.into() });
        }
        let tiled = self.rebuild(
            2 * rank,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |at| match at.checked_sub(rank) {
                None => {
                    (self.extents[at] / tile[at], self.strides[at].wrapping_mul(tile[at] as isize))
                }
                Some(axis) => (tile[axis], self.strides[axis]),
            },
        );
        packed_size(op, tiled.extents, element_size)?;
        Ok(tiled)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tile(mut self, op: &'static str, tile: Extents, index: &[usize]) -> Result<Self> {
        let shape = self.extents;
        each_axis!(axis < shape.len() => {
            if tile[axis] == 0 {
                return Err(Error::Zero { op, what: "size", axis, shape: shape.into() });
            }
            let start = index[axis].saturating_mul(tile[axis]);
            let end = start.saturating_add(tile[axis]);
            if end > shape[axis] {
                return Err(Error::Range { op, start, end, axis, shape: shape.into() });
            }
            self = self.advance(axis, start);
        });
        Ok(Self { extents: tile, ..self })
    }

    /// `count` runs of `size` along `axis`, which start `step` apart.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn runs(self, axis: usize, count: usize, size: usize, step: usize) -> Self {
        let stride = self.strides[axis];
        self.splice(
            axis,
            1,
            self.axes([(count, stride.wrapping_mul(step as isize)), (size, stride)]),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn chunks(
        self,
        op: &'static str,
        axis: usize,
        size: usize,
        element_size: usize,
    ) -> Result<[Self; 2]> {
        if size == 0 {
            return Err(Error::Zero { op, what: "size", axis, shape: self.extents.into() });
        }
        let count = self.extents[axis] / size;
        let whole = self.runs(axis, count, size, size);
        packed_size(op, whole.extents, element_size)?;
        Ok([whole, self.slice(op, axis, count * size..)?])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn windows(
        self,
        op: &'static str,
        axis: usize,
        size: usize,
        step: usize,
        element_size: usize,
    ) -> Result<Self> {
        let shape = self.extents;
        if size == 0 || step == 0 {
            return Err(Error::Zero {
                op,
                what: if size == 0 { "size" } else { "step" },
                axis,
                shape: shape.into(),
            });
        }
        if size > shape[axis] {
            return Err(Error::Range { op, start: 0, end: size, axis, shape: shape.into() });
        }
        let windows = self.runs(axis, (shape[axis] - size) / step + 1, size, step);
        packed_size(op, windows.extents, element_size)?;
        Ok(windows)
    }

    /// Adds a last axis that runs over the `count` parts of each element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unpack(self, count: usize, part_size: usize) -> Self {
        self.splice(self.extents.len(), 0, self.axes([(count, part_size as isize)]))
    }

    /// Drops a last axis whose elements make up one of `whole_size` bytes. Alignment is not checked.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn pack(self, op: &'static str, part_size: usize, whole_size: usize) -> Result<Self> {
        let last = self.extents.len() - 1;
        let (count, stride) = self.axis(last);
        if count * part_size != whole_size {
            return Err(Error::Pack { op, shape: self.extents.into(), part_size, whole_size });
        }
        if count > 1 && stride != part_size as isize && !self.is_empty() {
            return Err(self.refuse(op, "contiguous along its last axis"));
        }
        Ok(self.without(last))
    }

    /// The error for strides that are not as `expected`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn refuse(&self, op: &'static str, expected: &'static str) -> Error {
        Error::Layout { op, shape: self.extents.into(), strides: self.strides, expected }
    }
}
