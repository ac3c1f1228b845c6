//! Loads and stores between a tensor and a tile's registers.

use super::instructions::{self, is_global, shuffle_xor, thread};
use super::slots::{Of, Slots, Spreading};
use super::words::{VECTOR, Words};
use super::{Values, index, is_first_holder};
use crate::kernel::tile::spread::Spread;
use crate::kernel::tile::window::Window;
use crate::kernel::unroll::unrolled;
use crate::{Dim, Scalar};

impl<T: Scalar> Window<T> {
    #[inline(always)]
    pub(super) fn transposed(self) -> Self {
        let ([top, left], [rows, columns]) = (self.start, self.len);
        Self { plane: self.plane.transposed(), start: [left, top], len: [columns, rows] }
    }

    #[inline(always)]
    pub(super) fn holds_row(&self, row: u32) -> bool {
        row.wrapping_sub(self.start[0]) < self.len[0]
    }

    /// The address of the sum of two indices. The first is the same for all of a thread's accesses.
    #[inline(always)]
    pub(super) fn beyond(&self, own: [u32; 2], [down, right]: [u32; 2]) -> *mut u8 {
        let ([pitch, step], first) = (self.plane.strides, self.at(own).cast::<u8>());
        let first = first.wrapping_offset(pitch.wrapping_mul(down as isize));
        first.wrapping_offset(step.wrapping_mul(right as isize))
    }

    /// Whether each row of the tile is packed in global memory, from a multiple of `bytes`.
    #[inline(always)]
    pub(super) fn starts_vectors(&self, bytes: usize) -> bool {
        let [pitch, step] = self.plane.strides;
        let is_aligned = (self.plane.first.addr() | pitch as usize).is_multiple_of(bytes);
        is_aligned & (step == size_of::<T>() as isize) & is_global(self.plane.tensor)
    }

    /// Whether each run of so many elements is aligned, and wholly inside or outside.
    #[inline(always)]
    fn has_runs_of(&self, run: usize) -> bool {
        let are_whole = ((self.start[1] | self.len[1]) as usize).is_multiple_of(run);
        run > 1 && are_whole & self.starts_vectors(run * size_of::<T>())
    }
}

/// The tensor cores' spread gives a thread only pairs. Its neighbours in a row have the next pairs, so
/// they trade one or two bits of the lane's number for bits of the slot's, and each gets a longer run.
#[derive(Clone, Copy)]
struct Runs {
    trades: u32,
    /// The elements in one access.
    len: usize,
    /// Where the slots are after the trades.
    spread: Spread,
}

impl Runs {
    const fn of(mut spread: Spread, size: usize) -> Self {
        let (most, is_paired) = (VECTOR / size, spread.suits_tensor_cores());
        let (columns, mut trades) = (&mut spread.0[1], 0);
        while is_paired && trades < 2 && columns.middle > 0 && 1 << columns.low < most {
            (trades, columns.low, columns.middle) =
                (trades + 1, columns.low + 1, columns.middle - 1);
        }
        Self { trades, len: if 1 << columns.low < most { 1 << columns.low } else { most }, spread }
    }

    /// The part of each index that is due to this thread.
    #[inline(always)]
    fn own(self) -> [u32; 2] {
        // After one trade the lane's first bit counts more than its second.
        let thread = thread();
        let swapped = thread & !3 | (thread & 1) << 1 | thread >> 1 & 1;
        self.spread.of_thread(if self.trades == 1 { swapped } else { thread })
    }
}

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    const RUNS: Runs = Runs::of(Of::<R, C>::SPREAD, size_of::<T>());

    /// Makes the trades, or undoes them.
    #[inline(always)]
    fn trade(&mut self) {
        unrolled!(bit < Self::RUNS.trades => {
            let (lane, step) = (1 << bit, 2 << bit);
            let is_upper = thread() & lane != 0;
            unrolled!(number < Of::<R, C>::SLOTS / 4 => {
                let first = 2 * number / step * 2 * step + 2 * number % step;
                let pair = crate::kernel::unroll::inlined!(|first: usize| {
                    Words::pack(2, #[inline(always)] |at| self.get(first + at))
                });
                let (mut lower, mut upper) = (pair(first), pair(first + step));
                unrolled!(word < size_of::<T>().div_ceil(2) => {
                    let (a, b) = (lower.0[word], upper.0[word]);
                    // SAFETY: the threads are in step.
                    let taken = unsafe { shuffle_xor(if is_upper { a } else { b }, lane) };
                    (lower.0[word], upper.0[word]) = if is_upper { (taken, b) } else { (a, taken) };
                });
                unrolled!(at < 2 => {
                    self.0.set(first + at, lower.get(at));
                    self.0.set(first + step + at, upper.get(at));
                });
            });
        });
    }

    /// # Safety
    ///
    /// The window is that of a tile of this shape, and its elements can be read.
    #[inline(always)]
    pub unsafe fn load(window: Window<T>, padding: T) -> Self {
        let (runs, size) = (Self::RUNS, size_of::<T>());
        if !window.has_runs_of(runs.len) {
            let own = Of::<R, C>::SPREAD.of_thread(thread());
            return Self::from_slots(
                #[inline(always)]
                |slot| {
                    let from = window.beyond(own, Of::<R, C>::SPREAD.of_slot(slot));
                    let is_inside = window.holds(index::<Of<R, C>>(slot));
                    // SAFETY: the caller's promise.
                    unsafe {
                        instructions::load_anywhere(from, size, is_inside, Words::one(padding))
                    }
                    .get(0)
                },
            );
        }
        let (mut values, own) = (Self(Slots::from_fn(|_| padding)), runs.own());
        unrolled!(number < Of::<R, C>::SLOTS / Self::RUNS.len => {
            let step = runs.spread.of_slot(number * runs.len);
            let is_inside = window.holds([own[0] + step[0], own[1] + step[1]]);
            let padded = Words::pack(runs.len, |_| padding);
            // SAFETY: the caller's promise, and `has_runs_of` holds.
            let words = unsafe { instructions::load_global(window.beyond(own, step), runs.len * size, is_inside, padded) };
            unrolled!(at < Self::RUNS.len => values.0.set(number * runs.len + at, words.get(at)));
        });
        values.trade();
        values
    }

    /// # Safety
    ///
    /// The window is that of a tile of this shape in global memory, and the block can write its elements.
    #[inline(always)]
    pub unsafe fn store(mut self, window: Window<T>) {
        let (runs, size, is_writer) = (Self::RUNS, size_of::<T>(), is_first_holder::<Of<R, C>>());
        if !window.has_runs_of(runs.len) {
            let own = Of::<R, C>::SPREAD.of_thread(thread());
            unrolled!(slot < Of::<R, C>::SLOTS => {
                let to = window.beyond(own, Of::<R, C>::SPREAD.of_slot(slot));
                let is_wanted = is_writer & window.holds(index::<Of<R, C>>(slot));
                // SAFETY: the caller's promise, and each element has one writer.
                unsafe { instructions::store_global(to, size, is_wanted, Words::one(self.get(slot))) }
            });
            return;
        }
        self.trade();
        let own = runs.own();
        unrolled!(number < Of::<R, C>::SLOTS / Self::RUNS.len => {
            let step = runs.spread.of_slot(number * runs.len);
            let is_wanted = is_writer & window.holds([own[0] + step[0], own[1] + step[1]]);
            let words = Words::pack(runs.len, #[inline(always)] |at| self.get(number * runs.len + at));
            // SAFETY: the caller's promise, `has_runs_of` holds, and each run has one writer.
            unsafe { instructions::store_global(window.beyond(own, step), runs.len * size, is_wanted, words) }
        });
    }
}
