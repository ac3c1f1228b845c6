//! Copies a box of elements from one set of strides to another, in whatever order is fastest.
//!
//! A mover does not tile: its callers hand it boxes that fit in a cache.

use super::operand::{Index, advance, offset};
use super::simd;
use crate::layout::{ByteStrides, Walk, simplify};
use crate::shape::MAX_RANK;

/// One loop of a copy: its length, and the bytes that a step moves in the target and the source.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub len: usize,
    pub to: isize,
    pub from: isize,
}

impl Line {
    pub const SINGLE: Self = Self { len: 1, to: 0, from: 0 };
}

/// The two innermost loops of a copy of cells of `size` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub size: usize,
    pub x: Line,
    pub y: Line,
    /// A third loop that continues `x` in the target. Only a folded kernel gets more than one step.
    pub fold: Line,
}

/// Copies a plane from the last pointer to the one before.
///
/// # Safety
///
/// The kernel was chosen for this plane. The cells are writable at the target and readable at the
/// source, each side lies in one allocation, and no target cell overlaps another cell.
pub type Kernel = unsafe fn(&Plane, *mut u8, *const u8);

/// The plan for copying boxes of one shape.
#[derive(Clone, Copy)]
pub struct Mover {
    kernel: Kernel,
    plane: Plane,
    /// The loops around the plane.
    rank: usize,
    extents: Index,
    to: Walk,
    from: Walk,
}

impl Mover {
    /// Plans for elements of `size` bytes. Neither the size nor an extent is zero.
    pub fn new(mut size: usize, extents: &[usize], to: ByteStrides, from: ByteStrides) -> Self {
        let mut walks = [Walk::new(to), Walk::new(from)];
        let extents = simplify(extents, &mut walks);
        let [mut to, mut from] = walks;
        let line = |axis: usize| Line {
            len: extents[axis],
            to: walks[0].strides[axis],
            from: walks[1].strides[axis],
        };
        // A row that is packed on both sides is one larger cell.
        let mut rank = extents.len();
        if rank > 0 && [line(rank - 1).to, line(rank - 1).from] == [size as isize; 2] {
            rank -= 1;
            size *= extents[rank];
        }
        let x = rank.checked_sub(1).map_or(Line::SINGLE, line);
        rank = rank.saturating_sub(1);

        // The second loop is the one along which the source is packed, or else the next.
        let crossing = (0..rank).rfind(|&axis| line(axis).from.unsigned_abs() == size);
        let second = crossing.or(rank.checked_sub(1));
        let mut y = second.map_or(Line::SINGLE, line);
        if crossing.is_some() && y.from < 0 && x.from.unsigned_abs() > size {
            to.offset += y.to * (y.len - 1) as isize;
            from.offset += y.from * (y.len - 1) as isize;
            y = Line { len: y.len, to: -y.to, from: -y.from };
        }
        let mut outer = [1; MAX_RANK];
        outer[..rank].copy_from_slice(&extents[..rank]);
        if let Some(axis) = second {
            outer[axis] = 1;
        }
        let mut plane = Plane { size, x, y, fold: Line::SINGLE };
        let next = rank.checked_sub(1).filter(|&axis| Some(axis) != second);
        let folded = next.and_then(|axis| {
            let kernel = simd::folded_kernel(&Plane { fold: line(axis), ..plane })?;
            (plane.fold, outer[axis]) = (line(axis), 1);
            Some(kernel)
        });
        let kernel = folded.or_else(|| simd::kernel(&plane)).or_else(|| spilling(&plane));
        let kernel = kernel.unwrap_or_else(|| portable(&plane));
        Self { kernel, plane, rank, extents: outer, to, from }
    }

    /// Copies one box.
    ///
    /// # Safety
    ///
    /// With the planned extents and strides, `to` is writable and `from` is readable. Each lies in
    /// one allocation, and no element of `to` overlaps another element of either.
    pub unsafe fn run(&self, to: *mut u8, from: *const u8) {
        let mut index = [0; MAX_RANK];
        let index = &mut index[..self.rank];
        loop {
            let to = to.wrapping_offset(self.to.offset + offset(index, &self.to.strides));
            let from = from.wrapping_offset(self.from.offset + offset(index, &self.from.strides));
            // SAFETY: the plane at this index is part of the box.
            unsafe { (self.kernel)(&self.plane, to, from) };
            if !advance(index, &self.extents[..self.rank]) {
                break;
            }
        }
    }
}

/// Copies the cells from column `x` and row `y` on, which another kernel has left.
///
/// # Safety
///
/// As for a [`Kernel`].
pub unsafe fn finish(plane: &Plane, to: *mut u8, from: *const u8, x: usize, y: usize) {
    if x < plane.x.len && y < plane.y.len {
        let rest = Plane {
            x: Line { len: plane.x.len - x, ..plane.x },
            y: Line { len: plane.y.len - y, ..plane.y },
            ..*plane
        };
        let (x, y) = (x as isize, y as isize);
        // SAFETY: the rest is part of the plane, and starts at this cell.
        unsafe {
            let from = from.offset(x * plane.x.from + y * plane.y.from);
            portable(&rest)(&rest, to.offset(x * plane.x.to + y * plane.y.to), from);
        }
    }
}

/// A kernel that transposes cells of an odd size by one move each, rounded up to a power of two.
fn spilling(&Plane { size, x, y, .. }: &Plane) -> Option<Kernel> {
    match size {
        _ if [x.to, y.from] != [size as isize; 2] || x.len < 8 || y.len < 8 => None,
        3 => Some(spill::<4>),
        5..=7 => Some(spill::<8>),
        9..=15 => Some(spill::<16>),
        _ => None,
    }
}

/// The [`Kernel`] of [`spilling`], for cells of more than `N / 2` bytes.
unsafe fn spill<const N: usize>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { x, y, .. } = *plane;
    let most = Plane { x: Line { len: x.len - 1, ..x }, y: Line { len: y.len - 1, ..y }, ..*plane };
    // SAFETY: away from the last row and column, a move runs over into the next cell on each side.
    // That cell of the target is written later, since each loop rises.
    unsafe {
        each_cell(&most, to, from, |to, from| to.copy_from_nonoverlapping(from, N));
        finish(&Plane { y: most.y, ..*plane }, to, from, most.x.len, 0);
        finish(plane, to, from, 0, most.y.len);
    }
}

/// The kernel for any processor and any plane without a fold.
fn portable(plane: &Plane) -> Kernel {
    let Plane { size, x, .. } = *plane;
    let repeats = x.from == 0 && x.to == size as isize && x.len >= 8;
    match size {
        1 if repeats => repeat::<u8>,
        2 if repeats => repeat::<u16>,
        4 if repeats => repeat::<u32>,
        8 if repeats => repeat::<u64>,
        1 => cells::<1, true>,
        2 => cells::<2, true>,
        3 => cells::<2, false>,
        4 => cells::<4, true>,
        5..8 => cells::<4, false>,
        8 => cells::<8, true>,
        9..16 => cells::<8, false>,
        16..=32 => cells::<16, false>,
        33..=64 => cells::<32, false>,
        _ => large_cells,
    }
}

/// Calls `cell` with the target and the source of each cell.
#[inline(always)]
fn each_cell(plane: &Plane, to: *mut u8, from: *const u8, cell: impl Fn(*mut u8, *const u8)) {
    let Plane { x, y, .. } = *plane;
    let (inner, outer) = if x.len < 8 && x.len < y.len { (y, x) } else { (x, y) };
    for row in 0..outer.len as isize {
        let to = to.wrapping_offset(row * outer.to);
        let from = from.wrapping_offset(row * outer.from);
        for at in 0..inner.len as isize {
            cell(to.wrapping_offset(at * inner.to), from.wrapping_offset(at * inner.from));
        }
    }
}

/// A [`Kernel`] for cells of exactly `N` bytes, or of `N` to `2 * N` by two moves that overlap.
unsafe fn cells<const N: usize, const EXACT: bool>(plane: &Plane, to: *mut u8, from: *const u8) {
    let last = plane.size - N;
    // SAFETY: both moves stay inside the cell.
    each_cell(plane, to, from, |to, from| unsafe {
        to.copy_from_nonoverlapping(from, N);
        if !EXACT {
            to.add(last).copy_from_nonoverlapping(from.add(last), N);
        }
    });
}

/// A [`Kernel`] for cells of any size.
unsafe fn large_cells(plane: &Plane, to: *mut u8, from: *const u8) {
    // SAFETY: the move is one cell.
    each_cell(plane, to, from, |to, from| unsafe { to.copy_from_nonoverlapping(from, plane.size) });
}

/// A [`Kernel`] that fills each packed row of the target with one cell, which has the size of `T`.
unsafe fn repeat<T: Copy>(plane: &Plane, to: *mut u8, from: *const u8) {
    let Plane { x, y, .. } = *plane;
    for row in 0..y.len as isize {
        // SAFETY: these are the cells of one row.
        unsafe {
            let value = from.offset(row * y.from).cast::<T>().read_unaligned();
            let to = to.offset(row * y.to).cast::<T>();
            (0..x.len).for_each(|at| to.add(at).write_unaligned(value));
        }
    }
}
