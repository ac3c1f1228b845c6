//! The tensors that a loop nest touches, with their types erased.

use crate::layout::{ByteStrides, Region, Walk, simplify};
use crate::program::Input;
use crate::shape::{Extents, MAX_RANK};

/// One number for each axis: a position, or the extents of a tile.
pub type Index = [usize; MAX_RANK];

/// A tensor or a counter.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The first element. A counter starts at null, and its value at an index is the address there.
    pub address: *mut u8,
    pub strides: ByteStrides,
    pub size: usize,
    pub align: usize,
    pub is_counter: bool,
}

impl Operand {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(region: &Region<()>) -> Self {
        let Region { address, strides, dtype, .. } = *region;
        Self { address, strides, size: dtype.size(), align: dtype.align(), is_counter: false }
    }

    #[inline]
    pub const fn counter(strides: ByteStrides) -> Self {
        Self { address: core::ptr::null_mut(), strides, size: 8, align: 8, is_counter: true }
    }

    /// The address of the element at `index`.
    #[inline]
    pub fn at(&self, index: &[usize]) -> *mut u8 {
        self.address.wrapping_offset(offset(index, &self.strides))
    }

    /// Whether the elements of a box lie end to end, in row-major order. The box has `extents` on
    /// the axes from `first` on.
    #[inline]
    pub fn is_packed(&self, first: usize, extents: &[usize]) -> bool {
        let (mut packed, mut bytes) = (!self.is_counter, self.size);
        for axis in (first..extents.len()).rev() {
            packed &= extents[axis] == 1 || self.strides[axis] == bytes as isize;
            bytes = bytes.wrapping_mul(extents[axis]);
        }
        packed
    }

    /// The number of distinct elements that a nest reads, times their size.
    pub fn footprint(&self, extents: &[usize]) -> usize {
        let moving = extents.iter().zip(self.strides).filter(|&(_, stride)| stride != 0);
        let size = if self.is_counter { 0 } else { self.size };
        moving.fold(size, |bytes, (&extent, _)| bytes.saturating_mul(extent))
    }
}

/// The bytes from the first element to the one at `index`.
#[inline]
pub fn offset(index: &[usize], strides: &[isize]) -> isize {
    let mut offset = 0;
    for axis in 0..index.len() {
        offset += index[axis] as isize * strides[axis];
    }
    offset
}

/// Moves `index` on in row-major order. After the last index it is zero, and the result is false.
#[inline]
pub fn advance(index: &mut [usize], extents: &[usize]) -> bool {
    for axis in (0..extents.len()).rev() {
        index[axis] += 1;
        if index[axis] < extents[axis] {
            return true;
        }
        index[axis] = 0;
    }
    false
}

impl From<&Input<()>> for Operand {
    #[inline]
    fn from(&Input { address, dtype, strides, handle, .. }: &Input<()>) -> Self {
        let (address, size, align) = (address.cast_mut(), dtype.size(), dtype.align());
        Self { address, strides, size, align, is_counter: handle.is_none() }
    }
}

/// Runs the planner over `heads`, of which the first leads, and `inputs`. Gives the new extents.
///
/// There are at most `N` of them together.
pub fn plan<const N: usize>(
    extents: &[usize],
    heads: &mut [Operand],
    inputs: &mut [Operand],
) -> Extents {
    let (mut walks, count) = ([Walk::default(); N], heads.len() + inputs.len());
    for (walk, operand) in walks.iter_mut().zip(heads.iter().chain(&*inputs)) {
        walk.strides = operand.strides;
    }
    let extents = simplify(extents, &mut walks[..count]);
    for (walk, operand) in walks.iter().zip(heads.iter_mut().chain(inputs)) {
        operand.address = operand.address.wrapping_offset(walk.offset);
        operand.strides = walk.strides;
    }
    extents
}
