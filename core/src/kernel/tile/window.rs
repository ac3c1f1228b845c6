//! The part of a tensor that lies under a tile.

use super::spread::extent;
use super::{Columns, Rows};
use crate::shape::each_axis;
use crate::view::Raw;
use crate::{Host, Layout, Shape};

/// A matrix in a tensor. Each index inside `extents` leads to an element of the tensor.
#[derive(Clone, Copy)]
pub struct Plane<T> {
    /// The tensor's own address, which tells what kind of memory it is in.
    pub tensor: *mut u8,
    pub first: *mut T,
    pub extents: [usize; 2],
    pub strides: [isize; 2],
}

impl<T: Copy> Plane<T> {
    /// The last `axes` axes, at `index` on the others. It is empty if that index is out of range.
    #[inline(always)]
    pub fn of<S: Shape, L: Layout>(raw: Raw<S, L, Host>, axes: usize, index: &[usize]) -> Self {
        let (extents, strides, tensor) =
            (raw.shape().values(), raw.strides::<T>(), raw.address.as_ptr());
        let (mut first, mut is_inside) = (tensor.cast::<T>(), true);
        each_axis!(axis < S::RANK - axes => {
            first = first.wrapping_byte_offset(strides[axis].wrapping_mul(index[axis] as isize));
            is_inside &= index[axis] < extents[axis];
        });
        let from_back = |back: usize| match back <= axes {
            true => (extents[S::RANK - back], strides[S::RANK - back]),
            false => (1, 0),
        };
        let ((rows, down), (columns, across)) = (from_back(2), from_back(1));
        Self {
            tensor,
            first,
            extents: [if is_inside { rows } else { 0 }, columns],
            strides: [down, across],
        }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.extents, self.strides);
        Self { extents: [columns, rows], strides: [across, down], ..self }
    }

    #[inline(always)]
    fn at(&self, [row, column]: [usize; 2]) -> *mut T {
        let first = self.first.wrapping_byte_offset(self.strides[0].wrapping_mul(row as isize));
        first.wrapping_byte_offset(self.strides[1].wrapping_mul(column as isize))
    }

    /// What lies under a tile at `origin`, where a number above `isize::MAX` is negative.
    #[inline(always)]
    pub fn window(self, origin: [usize; 2], tile: [u32; 2]) -> Window<T> {
        let along = |axis: usize| {
            let (at, tile) = (origin[axis], tile[axis] as usize);
            let is_before = (at as isize) < 0;
            let skipped = if is_before { at.wrapping_neg().min(tile) } else { 0 };
            let left = self.extents[axis].saturating_sub(if is_before { 0 } else { at });
            (skipped as u32, left.min(tile - skipped) as u32)
        };
        let ((top, rows), (left, columns)) = (along(0), along(1));
        Window {
            plane: Self { first: self.at(origin), ..self },
            start: [top, left],
            len: [rows, columns],
        }
    }
}

/// A tile's place in a tensor. Each index that it `holds` leads to an element of the tensor.
#[derive(Clone, Copy)]
pub struct Window<T> {
    /// Its address is that of the tile's first element, which may lie outside. Its extents are unused.
    pub plane: Plane<T>,
    /// The first index inside the tensor.
    pub start: [u32; 2],
    /// How many follow inside the tensor.
    pub len: [u32; 2],
}

impl<T: Copy> Window<T> {
    /// The place of a tile of shape `Z` on the last axes of a tensor.
    #[inline(always)]
    pub fn of<Z: Shape, S: Shape, L: Layout>(raw: Raw<S, L, Host>, origin: &[usize]) -> Self {
        let from_back = |back: usize| if back <= Z::RANK { origin[S::RANK - back] } else { 0 };
        let tile = const { [extent::<Rows<Z>>(), extent::<Columns<Z>>()] };
        Plane::of(raw, Z::RANK, origin).window([from_back(2), from_back(1)], tile)
    }

    #[inline(always)]
    pub fn holds(&self, [row, column]: [u32; 2]) -> bool {
        (row.wrapping_sub(self.start[0]) < self.len[0])
            & (column.wrapping_sub(self.start[1]) < self.len[1])
    }

    #[inline(always)]
    pub fn at(&self, [row, column]: [u32; 2]) -> *mut T {
        self.plane.at([row as usize, column as usize])
    }
}
