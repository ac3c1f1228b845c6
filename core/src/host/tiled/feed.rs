//! Brings each input of a tile into packed runs.

use core::mem::MaybeUninit;

use super::grid::{Grid, Order, Tile};
use crate::host::formula::Formula;
use crate::host::mover::Mover;
use crate::host::operand::{Index, Operand, advance, offset};
use crate::host::simd::LINE;
use crate::layout::ByteStrides;
use crate::program::FUSED_INPUTS;
use crate::shape::MAX_RANK;

/// The largest element that an expression stages.
pub const MAX_ELEMENT: usize = 256;

/// The bytes of a run that are written between two prefetches.
pub const PIECE_BYTES: usize = 1 << 10;

/// The scratch memory for a tile of `bytes` with a quarter of padding, a piece, and aligning each.
pub const fn scratch_for(bytes: usize) -> usize {
    bytes / 4 * 5 + PIECE_BYTES + (FUSED_INPUTS + 2) * MAX_ELEMENT
}

/// Hands out parts of the scratch memory.
pub struct Arena<'a>(pub &'a mut [MaybeUninit<u8>]);

impl Arena<'_> {
    /// Takes `bytes` that are aligned to `align` and to a cache line.
    pub fn take(&mut self, bytes: usize, align: usize) -> *mut u8 {
        let skip = self.0.as_ptr().addr().wrapping_neg() % align.max(LINE);
        let (taken, rest) = core::mem::take(&mut self.0)[skip..].split_at_mut(bytes);
        self.0 = rest;
        taken.as_mut_ptr().cast()
    }

    /// Takes room for a tile of elements like those of `like`, with packed runs.
    pub fn tile(&mut self, grid: &Grid, like: &Operand) -> Operand {
        let (mut strides, mut bytes) = ([0; MAX_RANK], like.size);
        // With its runs in the operand's order, the buffer is filled in fewer, longer loops.
        let outer = Order::in_memory(like, grid.run);
        let stretched = (0..grid.run).rev().filter(|&axis| like.strides[axis] == 0);
        let axes = (grid.run..grid.rank).rev().chain(outer.iter()).chain(stretched);
        for (inside, axis) in axes.enumerate() {
            // Runs that lie an odd number of lines apart do not compete for sets of the cache.
            if inside == grid.rank - grid.run
                && bytes.is_multiple_of(4 * LINE)
                && like.align <= LINE
            {
                bytes += LINE;
            }
            strides[axis] = bytes as isize;
            bytes *= grid.block[axis];
        }
        Operand { address: self.take(bytes, like.align), strides, is_counter: false, ..*like }
    }
}

/// Copies tiles between two sets of strides. It keeps the plans for a whole tile and for an edge.
pub struct TileCopier {
    size: usize,
    to: ByteStrides,
    from: ByteStrides,
    plans: [Option<(Index, Mover)>; 2],
}

impl TileCopier {
    pub fn new(to: &Operand, from: &Operand) -> Self {
        Self { size: to.size, to: to.strides, from: from.strides, plans: [None, None] }
    }

    /// Copies a box of `shape`.
    ///
    /// # Safety
    ///
    /// As for [`Mover::run`].
    pub unsafe fn run(&mut self, shape: &Index, to: *mut u8, from: *const u8) {
        let other = self.plans[0].as_ref().is_some_and(|(planned, _)| planned != shape);
        let (_, mover) = match &mut self.plans[usize::from(other)] {
            Some(plan) if plan.0 == *shape => plan,
            slot => slot.insert((*shape, Mover::new(self.size, shape, self.to, self.from))),
        };
        // SAFETY: the plan is for this shape.
        unsafe { mover.run(to, from) }
    }
}

/// The copy of one input's tile in scratch memory.
pub struct Staged {
    buffer: Operand,
    copier: TileCopier,
    /// The first element and the shape of what the buffer holds. A stretched input often repeats.
    holds: Option<(*mut u8, Index)>,
}

/// The inputs of an expression, one tile at a time.
pub struct Feeds<'a> {
    grid: &'a Grid,
    inputs: &'a [Operand],
    stages: &'a mut [Option<Staged>; FUSED_INPUTS],
    /// Where each input's tile starts, in the input or in its buffer.
    starts: [*const u8; FUSED_INPUTS],
    strides: [ByteStrides; FUSED_INPUTS],
}

impl<'a> Feeds<'a> {
    /// Sets up a buffer for each input that is not packed along the grid's run. `stages` start
    /// empty, and are lent because a debug build would copy them.
    pub fn new(
        grid: &'a Grid,
        inputs: &'a [Operand],
        stages: &'a mut [Option<Staged>; FUSED_INPUTS],
        arena: &mut Arena<'a>,
    ) -> Self {
        let mut strides = [[0; MAX_RANK]; FUSED_INPUTS];
        for (at, input) in inputs.iter().enumerate() {
            strides[at] = input.strides;
            if input.size > 0 && !input.is_packed(grid.run, grid.block()) {
                let buffer = arena.tile(grid, input);
                let copier = TileCopier::new(&buffer, input);
                stages[at] = Some(Staged { buffer, copier, holds: None });
                strides[at] = buffer.strides;
            }
        }
        Self { grid, inputs, stages, starts: [core::ptr::null(); FUSED_INPUTS], strides }
    }

    /// Makes `tile` the current one.
    ///
    /// # Safety
    ///
    /// The tile is one of the grid's, at each index of which the inputs are readable.
    pub unsafe fn load(&mut self, tile: &Tile) {
        let rank = self.grid.rank;
        for (at, input) in self.inputs.iter().enumerate() {
            let first = input.at(&tile.origin[..rank]);
            let Some(stage) = &mut self.stages[at] else {
                self.starts[at] = first;
                continue;
            };
            self.starts[at] = stage.buffer.address;
            if stage.holds.replace((first, tile.shape)) == Some((first, tile.shape)) {
                continue;
            }
            // SAFETY: the buffer has room for any tile, and is apart from every input.
            unsafe {
                match input.is_counter {
                    true => {
                        count_into(&stage.buffer, &tile.shape[..rank], first.addr(), &input.strides)
                    }
                    false => stage.copier.run(&tile.shape, stage.buffer.address, first),
                }
            }
        }
    }

    /// The current tile of the first input.
    pub fn first(&self) -> Operand {
        Operand { address: self.starts[0].cast_mut(), strides: self.strides[0], ..self.inputs[0] }
    }

    /// Computes `len` values of the run at `row` of the current tile, from value `first` on.
    ///
    /// # Safety
    ///
    /// The inputs are the formula's, a tile is loaded, and those values lie in it. `out` is aligned,
    /// has room for them and overlaps no input.
    #[inline]
    pub unsafe fn evaluate(
        &self,
        formula: &Formula<'_>,
        (row, first, len): (&[usize], usize, usize),
        out: *mut u8,
    ) {
        let mut runs = [core::ptr::null(); FUSED_INPUTS];
        for (at, input) in self.inputs.iter().enumerate() {
            let start = self.starts[at].wrapping_offset(offset(row, &self.strides[at]));
            runs[at] = start.wrapping_add(first * input.size);
        }
        // SAFETY: each input is packed along the run, where it lies or in its buffer.
        unsafe { formula.run(&runs, out, len) }
    }
}

/// Writes a counter's values in a tile.
///
/// # Safety
///
/// `buffer` has room for a box of `u64` of this shape, and is packed along the last axis.
pub unsafe fn count_into(buffer: &Operand, shape: &[usize], first: usize, steps: &ByteStrides) {
    let (&len, outer) = shape.split_last().expect("a grid has an axis");
    let (mut index, step) = ([0; MAX_RANK], steps[outer.len()]);
    loop {
        let index = &mut index[..outer.len()];
        let (row, start) = (buffer.at(index).cast::<u64>(), first as isize + offset(index, steps));
        for at in 0..len {
            // SAFETY: the element lies in the box.
            unsafe { row.add(at).write((start + at as isize * step) as u64) };
        }
        if !advance(index, outer) {
            break;
        }
    }
}
