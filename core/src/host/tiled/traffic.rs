//! Keeps main memory busy: reads ahead, and writes around the caches.

use core::mem::MaybeUninit;

use super::grid::{Grid, Order, Tile};
use crate::host::operand::{Index, Operand};
use crate::host::simd::{self, Aligned, LINE};
use crate::shape::MAX_RANK;

/// Prefetches an input's next tile, a little at a time, while the current one is worked on.
///
/// The processor's own prefetcher does not follow the short rows of a tile.
pub struct Prefetcher {
    input: Operand,
    order: Order,
    /// The loops over the rows of the tile, innermost first: the length and the step in bytes.
    loops: [(usize, isize); MAX_RANK],
    index: Index,
    /// The lowest byte of the next row that is not in a batch, and how many such rows there are.
    row: *const u8,
    rows_left: usize,
    /// The bytes that a row spans.
    span: usize,
    /// For the rows of the current batch, the next line to fetch and the end. The first
    /// `pending` are not done, and are fetched from the last to the first.
    batch: [(*const u8, usize); Self::BATCH],
    pending: usize,
    /// The lines to fetch in one step.
    pace: usize,
}

impl Prefetcher {
    /// A smaller input is likely to be in a cache already.
    const LEAST_BYTES: usize = 2 << 20;

    /// The rows whose first lines are fetched together. Each row is likely to lie in a page of its
    /// own, and the processor then looks these up side by side and not one after another.
    const BATCH: usize = 8;

    /// A prefetcher for `input`, if that is large enough to need one.
    pub fn new(grid: &Grid, input: &Operand) -> Option<Self> {
        (input.footprint(&grid.extents) >= Self::LEAST_BYTES).then(|| Self {
            input: *input,
            order: Order::in_memory(input, grid.rank),
            loops: [(1, 0); MAX_RANK],
            index: [0; MAX_RANK],
            row: core::ptr::null(),
            span: 0,
            batch: [(core::ptr::null(), 0); Self::BATCH],
            pending: 0,
            rows_left: 0,
            pace: 0,
        })
    }

    /// Starts on `tile`, which is to be fetched in `steps` steps.
    pub fn aim(&mut self, tile: &Tile, steps: usize) {
        (self.row, self.span) = (self.input.at(&tile.origin), self.input.size);
        (self.index, self.rows_left, self.pending) = ([0; MAX_RANK], 1, 0);
        let mut loops = 0;
        for axis in self.order.iter().filter(|&axis| tile.shape[axis] > 1) {
            let (len, step) = (tile.shape[axis], self.input.strides[axis]);
            if loops == 0 && step.unsigned_abs() <= self.span + LINE {
                self.row = self.row.wrapping_offset(step.min(0) * (len - 1) as isize);
                self.span += step.unsigned_abs() * (len - 1);
            } else {
                self.loops[loops] = (len, step);
                self.rows_left *= len;
                loops += 1;
            }
        }
        self.pace = (self.rows_left * self.span.div_ceil(LINE)).div_ceil(steps);
    }

    /// Fetches the next few lines.
    #[inline]
    pub fn step(&mut self) {
        let mut lines = self.pace;
        while lines > 0 && (self.pending > 0 || self.start_batch()) {
            let (line, end) = &mut self.batch[self.pending - 1];
            let left = end.saturating_sub(line.addr()).div_ceil(LINE);
            let count = left.min(lines);
            (0..count).for_each(|at| simd::prefetch(line.wrapping_add(at * LINE)));
            *line = line.wrapping_add(count * LINE);
            self.pending -= usize::from(count == left);
            lines -= count;
        }
    }

    /// Fetches the first line of each of the next rows. False if there are none.
    fn start_batch(&mut self) -> bool {
        self.pending = self.rows_left.min(Self::BATCH);
        self.rows_left -= self.pending;
        for slot in self.batch[..self.pending].iter_mut().rev() {
            let second = self.row.map_addr(|address| address / LINE * LINE + LINE);
            *slot = (second, self.row.addr() + self.span);
            for (index, &(len, step)) in self.index.iter_mut().zip(&self.loops) {
                *index += 1;
                if *index < len {
                    self.row = self.row.wrapping_offset(step);
                    break;
                }
                *index = 0;
                self.row = self.row.wrapping_offset(-step * (len - 1) as isize);
            }
        }
        for &(second, _) in self.batch[..self.pending].iter().rev() {
            simd::prefetch(second.wrapping_sub(LINE));
        }
        self.pending > 0
    }
}

/// Writes a target that is too large for the caches, without reading it into them first.
///
/// That pays only for whole cache lines. So the bytes that end a write inside a line are held back
/// until the write that continues it, which for a row of a tile is the same row of the next tile.
pub struct Streamer {
    /// For each row of a tile, where its last write ended, or null.
    ends: [*mut u8; Self::ROWS],
    /// The last bytes of those writes. The ones past the last line boundary are not stored yet.
    tails: Tails,
    /// The row of the latest write.
    last: usize,
}

type Tails = [MaybeUninit<Aligned<[u8; LINE]>>; Streamer::ROWS];

impl Streamer {
    const ROWS: usize = 256;

    /// A smaller target is better left in the cache for whatever reads it next.
    pub const LEAST_BYTES: usize = 8 << 20;

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn new() -> Self {
        // As a constant, this takes no stack of its own in a debug build.
        const UNSET: Tails = [const { MaybeUninit::uninit() }; _];
        Self { ends: [core::ptr::null_mut(); Self::ROWS], tails: UNSET, last: 0 }
    }

    /// Copies `len` bytes for this row of a tile, at the latest when the streamer is dropped.
    ///
    /// # Safety
    ///
    /// The ranges are valid and apart, and nothing else touches the target until the drop.
    #[inline]
    pub unsafe fn write(&mut self, row: usize, to: *mut u8, from: *const u8, len: usize) {
        // SAFETY: every store lies in this write, or in the tail of the write that ended at `to`.
        // With `len` at least a line, every load lies in the source. The drop has the fence.
        unsafe {
            if len < LINE {
                return to.copy_from_nonoverlapping(from, len);
            }
            if self.ends[self.last] != to {
                self.last = row % Self::ROWS;
            }
            let (slot, head) = (self.last, to.addr().wrapping_neg() % LINE);
            if self.ends[slot] != to {
                self.flush(slot);
                to.copy_from_nonoverlapping(from, head);
            } else if head > 0 {
                let tail = &self.tails[slot].assume_init_ref().0;
                simd::stream_joined(to.sub(LINE - head), tail, from, head);
            }
            simd::stream(to.add(head), from.add(head), (len - head) / LINE);
            self.tails[slot].write(Aligned(from.add(len - LINE).cast::<[u8; LINE]>().read()));
            self.ends[slot] = to.add(len);
        }
    }

    /// Stores what is held back for one row.
    fn flush(&mut self, slot: usize) {
        let end = core::mem::replace(&mut self.ends[slot], core::ptr::null_mut());
        let len = end.addr() % LINE;
        if len > 0 {
            // SAFETY: `write` set the tail with the end, and its caller lent the bytes before it.
            unsafe {
                let tail = &self.tails[slot].assume_init_ref().0[LINE - len..];
                end.sub(len).copy_from_nonoverlapping(tail.as_ptr(), len);
            }
        }
    }
}

impl Drop for Streamer {
    fn drop(&mut self) {
        if !self.ends[self.last].is_null() {
            (0..Self::ROWS).for_each(|slot| self.flush(slot));
            simd::fence();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::vec;

    use super::*;

    #[test]
    fn streamed_rows_arrive_whole_at_any_alignment() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let (rows, len, gap) = (random.usize(1..300), random.usize(1..900), random.usize(0..2));
            let mut source = vec![0; rows * (len + gap)];
            random.fill(&mut source);
            let mut target = vec![0; source.len()];
            let (to, mut streamer, mut first) = (target.as_mut_ptr(), Streamer::new(), 0);
            while first < len {
                let part = random.usize(1..300).min(len - first);
                for row in 0..rows {
                    let at = row * (len + gap) + first;
                    // SAFETY: the part lies in both vectors.
                    unsafe { streamer.write(row, to.add(at), source[at..].as_ptr(), part) };
                }
                first += part;
            }
            drop(streamer);
            source.chunks_mut(len + gap).for_each(|row| row[len..].fill(0));
            assert!(target == source, "{rows} rows of {len} bytes with gaps of {gap}");
        }
    }
}
