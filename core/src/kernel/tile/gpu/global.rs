//! Loads and stores between a tensor and a tile's registers.

use core::marker::PhantomData;

use super::instructions::{self, is_global, shuffle_xor, thread};
use super::slots::{Of, Slots, Spreading};
use super::words::{VECTOR, Words};
use super::{Values, is_first_holder};
use crate::kernel::tile::spread::{LANE_BITS, Spread};
use crate::kernel::tile::window::Window;
use crate::kernel::unroll::{inlined, unrolled};
use crate::{Dim, Scalar};

impl<T: Scalar> Window<T> {
    #[inline(always)]
    pub(super) fn transposed(self) -> Self {
        let ([top, left], [rows, columns]) = (self.start, self.len);
        Self { plane: self.plane.transposed(), start: [left, top], len: [columns, rows] }
    }

    /// The same window so many columns further on, where the caller knows it to hold as much.
    #[inline(always)]
    pub(super) fn moved_right(mut self, columns: usize) -> Self {
        let step = self.plane.strides[1].wrapping_mul(columns as isize);
        self.plane.first = self.plane.first.wrapping_byte_offset(step);
        self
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

/// How the lanes of a warp trade bits of their numbers for bits of the slots', before a store or after
/// a load.
///
/// The tensor cores' spread gives a thread only pairs, and each trade doubles its run. The other spread
/// may give it more than one access takes, and then the trades close the gaps between the lanes.
#[derive(Clone, Copy)]
struct Runs {
    trades: u32,
    /// The bits that the first trade is about, of a lane's number and of a slot's.
    first_lane: u32,
    first_slot: usize,
    /// The elements in one access.
    len: usize,
    /// Where the slots are after the trades.
    spread: Spread,
}

impl Runs {
    /// Those for accesses of at most `most` elements.
    const fn of(mut spread: Spread, most: usize) -> Self {
        let (is_paired, most) = (spread.suits_tensor_cores(), most.ilog2());
        let (columns, mut trades) = (&mut spread.0[1], 0);
        let (first_lane, first_slot) = if columns.lanes == LANE_BITS && columns.low > most {
            (trades, columns.middle, columns.low) = (columns.low - most, columns.low - most, most);
            (LANE_BITS - trades, most)
        } else {
            while is_paired && trades < 2 && columns.middle > 0 && columns.low < most {
                (trades, columns.low, columns.middle) =
                    (trades + 1, columns.low + 1, columns.middle - 1);
            }
            (0, 1)
        };
        let len = 1 << if columns.low < most { columns.low } else { most };
        Self { trades, first_lane: 1 << first_lane, first_slot: 1 << first_slot, len, spread }
    }

    /// How many neighbouring slots are traded together.
    const fn unit(self) -> usize {
        if self.first_slot == 1 { 1 } else { 2 }
    }

    /// The part of each index that is due to this thread. The trades have rotated the bits of its
    /// place in a row.
    #[inline(always)]
    fn own(self) -> [u32; 2] {
        let (thread, bits) = (thread(), self.spread.0[1].lanes);
        let (place, mask) = (thread % (1 << bits), (1 << bits) - 1);
        let turn = if self.first_lane == 1 { self.trades % 2 } else { self.trades };
        self.spread.of_thread(thread & !mask | (place << turn | place >> (bits - turn)) & mask)
    }
}

/// The accesses for a tile, which are vectors or single elements.
struct Accesses<T, X, const ARE_VECTORS: bool>(PhantomData<(T, X)>);

impl<T: Scalar, X: Spreading, const ARE_VECTORS: bool> Accesses<T, X, ARE_VECTORS> {
    const RUNS: Runs = Runs::of(X::SPREAD, if ARE_VECTORS { VECTOR / size_of::<T>() } else { 1 });
    const BYTES: usize = Self::RUNS.len * size_of::<T>();

    /// Makes the trades, or undoes them.
    #[inline(always)]
    fn trade(slots: &mut Slots<T, X>) {
        unrolled!(bit < Self::RUNS.trades => {
            let (lane, step) = (Self::RUNS.first_lane << bit, Self::RUNS.first_slot << bit);
            let is_upper = thread() & lane != 0;
            unrolled!(number < X::SLOTS / 2 / Self::RUNS.unit() => {
                let unit = const { Self::RUNS.unit() };
                let first = unit * number / step * 2 * step + unit * number % step;
                let words = inlined!(|first: usize| {
                    Words::pack(unit, #[inline(always)] |at| slots.get(first + at))
                });
                let (mut lower, mut upper) = (words(first), words(first + step));
                unrolled!(word < (Self::RUNS.unit() * size_of::<T>()).div_ceil(4) => {
                    let (a, b) = (lower.0[word], upper.0[word]);
                    // SAFETY: the threads are in step.
                    let taken = unsafe { shuffle_xor(if is_upper { a } else { b }, lane) };
                    (lower.0[word], upper.0[word]) = if is_upper { (taken, b) } else { (a, taken) };
                });
                unrolled!(at < Self::RUNS.unit() => {
                    slots.set(first + at, lower.get(at));
                    slots.set(first + step + at, upper.get(at));
                });
            });
        });
    }

    /// The address of the thread's run with this number, and whether it lies inside the tensor.
    #[inline(always)]
    fn locate(window: &Window<T>, number: usize) -> (*mut u8, bool) {
        let (own, step) = (Self::RUNS.own(), Self::RUNS.spread.of_slot(number * Self::RUNS.len));
        (window.beyond(own, step), window.holds([own[0] + step[0], own[1] + step[1]]))
    }

    /// # Safety
    ///
    /// As for [`Values::load`], and vectors need `has_runs_of`.
    #[inline(always)]
    unsafe fn load(window: Window<T>, padding: T) -> Slots<T, X> {
        let mut slots = Slots::from_fn(|_| padding);
        unrolled!(number < X::SLOTS / Self::RUNS.len => {
            let (from, is_inside) = Self::locate(&window, number);
            let padded = Words::pack(Self::RUNS.len, |_| padding);
            // SAFETY: the caller's promise.
            let words = unsafe {
                match ARE_VECTORS {
                    true => instructions::load_global(from, Self::BYTES, is_inside, padded),
                    false => instructions::load_anywhere(from, Self::BYTES, is_inside, padded),
                }
            };
            unrolled!(at < Self::RUNS.len => slots.set(number * Self::RUNS.len + at, words.get(at)));
        });
        Self::trade(&mut slots);
        slots
    }

    /// # Safety
    ///
    /// As for [`Values::store`], and vectors need `has_runs_of`.
    #[inline(always)]
    unsafe fn store(mut slots: Slots<T, X>, window: Window<T>) {
        Self::trade(&mut slots);
        unrolled!(number < X::SLOTS / Self::RUNS.len => {
            let (to, is_inside) = Self::locate(&window, number);
            let words = Words::pack(Self::RUNS.len, #[inline(always)] |at| slots.get(number * Self::RUNS.len + at));
            // SAFETY: the caller's promise, and each run has one writer.
            unsafe { instructions::store_global(to, Self::BYTES, is_first_holder::<X>() & is_inside, words) }
        });
    }
}

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    const RUN: usize = Accesses::<T, Of<R, C>, true>::RUNS.len;

    /// # Safety
    ///
    /// The window is that of a tile of this shape, and its elements can be read.
    #[inline(always)]
    pub unsafe fn load(window: Window<T>, padding: T) -> Self {
        // SAFETY: the caller's promise, and the test.
        Self(unsafe {
            match window.has_runs_of(Self::RUN) {
                true => Accesses::<T, _, true>::load(window, padding),
                false => Accesses::<T, _, false>::load(window, padding),
            }
        })
    }

    /// # Safety
    ///
    /// The window is that of a tile of this shape in global memory, and the block can write its elements.
    #[inline(always)]
    pub unsafe fn store(self, window: Window<T>) {
        // SAFETY: the caller's promise, and the test.
        unsafe {
            match window.has_runs_of(Self::RUN) {
                true => Accesses::<T, _, true>::store(self.0, window),
                false => Accesses::<T, _, false>::store(self.0, window),
            }
        }
    }
}
