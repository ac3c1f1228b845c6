//! What the compiler knows about a shape.

use core::fmt;

use super::message::Message;
use super::{Dim, Extents, MAX_RANK};

/// The rank of a shape type and its constant extents, for use in `const` code.
///
/// ```
/// use tenspan::prelude::*;
///
/// type Frame = shape![1080, 1920, 3];
/// static BUFFER: [u8; Frame::OUTLINE.count().unwrap()] = [0; 6_220_800];
/// const AT: usize = Frame::OUTLINE.flat_index(&[1, 0, 2]).unwrap();
/// assert_eq!(AT, 5762);
/// assert_eq!(<shape![_, 3]>::OUTLINE.to_string(), "[_, 3]");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outline {
    rank: usize,
    pub(super) extents: [Option<usize>; MAX_RANK],
    pub(super) labels: [Option<&'static str>; MAX_RANK],
    units: u8,
}

impl Outline {
    pub(super) const EMPTY: Self =
        Self { rank: 0, extents: [None; MAX_RANK], labels: [None; MAX_RANK], units: 0 };

    pub(super) const fn push<D: Dim>(mut self) -> Self {
        self.extents[self.rank] = D::STATIC;
        self.labels[self.rank] = D::LABEL;
        self.units |= (D::IS_UNIT as u8) << self.rank;
        self.rank += 1;
        self
    }

    /// The number of axes.
    pub const fn rank(&self) -> usize {
        self.rank
    }

    /// The extent of `axis`, if there is such an axis and its extent is constant.
    pub const fn extent(&self, axis: usize) -> Option<usize> {
        if axis < self.rank { self.extents[axis] } else { None }
    }

    /// All extents, if all are constant.
    pub const fn extents(&self) -> Option<Extents> {
        let (mut values, mut axis) = ([0; MAX_RANK], 0);
        while axis < self.rank {
            let Some(extent) = self.extents[axis] else { return None };
            values[axis] = extent;
            axis += 1;
        }
        Extents::new(values.split_at(self.rank).0)
    }

    /// The number of elements, if all extents are constant and it does not overflow.
    pub const fn count(&self) -> Option<usize> {
        match self.extents() {
            Some(extents) => extents.count(),
            None => None,
        }
    }

    /// The row-major position of `index`, if all extents are constant and it lies inside them.
    pub const fn flat_index(&self, index: &[usize]) -> Option<usize> {
        if index.len() != self.rank || self.count().is_none() {
            return None;
        }
        let (mut flat, mut axis) = (0, 0);
        while axis < self.rank {
            match self.extents[axis] {
                Some(extent) if index[axis] < extent => flat = flat * extent + index[axis],
                _ => return None,
            }
            axis += 1;
        }
        Some(flat)
    }

    /// The name of `axis`, if it has one.
    pub const fn name(&self, axis: usize) -> Option<&'static str> {
        if axis < self.rank && self.extents[axis].is_none() { self.labels[axis] } else { None }
    }

    /// Whether the extents of both shapes on `axis` can meet with no conversion.
    pub(crate) const fn meets(&self, other: &Self, axis: usize) -> bool {
        match (self.extent(axis), self.name(axis), other.extent(axis), other.name(axis)) {
            (Some(a), _, Some(b), _) => a == b,
            (_, Some(a), _, Some(b)) => same_text(a.as_bytes(), b.as_bytes()),
            (None, None, _, _) | (_, _, None, None) => true,
            _ => false,
        }
    }

    /// This shape, with the constants and names of `other` for its plain run-time extents.
    pub(crate) const fn or(mut self, other: &Self) -> Self {
        let mut axis = 0;
        while axis < self.rank {
            if self.extents[axis].is_none() && self.labels[axis].is_none() {
                (self.extents[axis], self.labels[axis]) = (other.extents[axis], other.labels[axis]);
            }
            axis += 1;
        }
        self
    }

    /// One bit for each axis that is `Unit`.
    pub(crate) const fn units(&self) -> u8 {
        self.units
    }
}

const fn same_text(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same_text(a, b),
        _ => a.len() == b.len(),
    }
}

/// Prints the shape as [`shape!`](crate::shape!) takes it.
impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Message::new().outline(self).as_str())
    }
}
