//! The byte offsets of a geometry's elements, in row-major order.

use super::{ByteStrides, Geometry};
use crate::shape::{MAX_RANK, each_axis};

/// An odometer over the axes, innermost first. Evenly spaced inner axes share its first wheel.
#[derive(Clone, Debug)]
pub struct Offsets {
    next: isize,
    left: usize,
    extents: [usize; MAX_RANK],
    strides: ByteStrides,
    index: [usize; MAX_RANK],
}

impl Offsets {
    /// The offsets from the first element of `geometry`.
    #[inline(always)]
    pub fn new(geometry: &Geometry) -> Self {
        let (mut extents, mut strides, mut left) = ([1; MAX_RANK], [0isize; MAX_RANK], 1);
        let rank = geometry.extents.len();
        each_axis!(at < rank => {
            let (extent, stride) = (geometry.extents[rank - 1 - at], geometry.strides[rank - 1 - at]);
            if left == 1 {
                (extents[0], strides[0]) = (extent, stride);
            } else if extents[0] == left && strides[0].wrapping_mul(left as isize) == stride {
                extents[0] *= extent;
            } else {
                (extents[at], strides[at]) = (extent, stride);
            }
            left *= extent;
        });
        Self { next: 0, left, extents, strides, index: [0; MAX_RANK] }
    }

    /// Moves on by `steps`, which do not pass the end of the innermost loop.
    #[inline(always)]
    fn advance(&mut self, steps: usize) {
        self.left -= steps;
        self.index[0] += steps;
        self.next = self.next.wrapping_add(self.strides[0].wrapping_mul(steps as isize));
        if self.index[0] == self.extents[0] {
            self.carry();
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn carry(&mut self) {
        each_axis!(axis < MAX_RANK - 1 => {
            if self.index[axis] != self.extents[axis] {
                return;
            }
            let next = (axis + 1) % MAX_RANK;
            let back = self.strides[axis].wrapping_mul(self.extents[axis] as isize);
            self.next = self.next.wrapping_sub(back).wrapping_add(self.strides[next]);
            self.index[axis] = 0;
            self.index[next] += 1;
        });
    }

    /// The rest of the innermost loop: its first offset, its length and its stride.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn next_run(&mut self) -> Option<(isize, usize, isize)> {
        if self.left == 0 {
            return None;
        }
        let run = (self.next, self.extents[0] - self.index[0], self.strides[0]);
        self.advance(run.1);
        Some(run)
    }
}

impl Iterator for Offsets {
    type Item = isize;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next(&mut self) -> Option<isize> {
        if self.left == 0 {
            return None;
        }
        let offset = self.next;
        self.advance(1);
        Some(offset)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}
