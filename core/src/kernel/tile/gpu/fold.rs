//! Reductions and scans on a GPU: within a thread, by shuffles in a warp, and through shared memory.

use core::marker::PhantomData;

use super::instructions::{
    Room, load_shared, meet, scratch, shuffle, shuffle_xor, store_shared, thread,
};
use super::slots::{Folded, Of, Slots, Spreading};
use super::words::{VECTOR, Words};
use super::{Values, respread};
use crate::kernel::thread::WARP;
use crate::kernel::tile::spread::Along;
use crate::kernel::unroll::{inlined, unrolled};
use crate::kernel::work::THREADS;
use crate::{Dim, Scalar, Unit};

/// A thread's slots, numbered so that those along `AXIS` follow each other.
struct Lines<X, const AXIS: usize>(PhantomData<X>);

impl<X: Spreading, const AXIS: usize> Lines<X, AXIS> {
    const ALONG: Along = X::SPREAD.0[AXIS];
    const ACROSS: Along = X::SPREAD.0[1 - AXIS];

    #[inline(always)]
    fn slot(number: usize) -> usize {
        let (line, at) = (number / Self::ALONG.slots(), number % Self::ALONG.slots());
        X::SPREAD.join(if AXIS == 1 { [line, at] } else { [at, line] })
    }
}

/// A reduction along `AXIS`. It keeps a list of partial results, which each step in a thread halves.
struct Reduction<T, X, const AXIS: usize, const IS_ORDERED: bool>(PhantomData<(T, X)>);

impl<T: Scalar, X: Spreading, const AXIS: usize, const IS_ORDERED: bool> Room
    for Reduction<T, X, AXIS, IS_ORDERED>
{
    const BYTES: u32 = (Self::POSTED * Self::SHARERS * Self::WARPS * size_of::<T>()) as u32;
}

impl<T: Scalar, X: Spreading, const AXIS: usize, const IS_ORDERED: bool>
    Reduction<T, X, AXIS, IS_ORDERED>
{
    const ALONG: Along = Lines::<X, AXIS>::ALONG;
    const ACROSS: Along = Lines::<X, AXIS>::ACROSS;
    /// How often the list has been halved when it comes to the lanes, and to the warps.
    const HALVED: [u32; 2] = Self::ALONG.folded_before(IS_ORDERED);
    /// The length of the list when it comes to the warps.
    const POSTED: usize = X::SLOTS >> Self::HALVED[1];
    /// The warps that share a line, and the threads that have different lines.
    const WARPS: usize = 1 << Self::ALONG.warps;
    const SHARERS: usize = 1 << (Self::ACROSS.lanes + Self::ACROSS.warps);

    #[inline(always)]
    fn run(slots: &Slots<T, X>, f: impl Fn(T, T) -> T + Copy) -> Slots<T, Folded<X, AXIS>> {
        let mut list = Slots::<T, X>::from_fn(
            #[inline(always)]
            |at| slots.get(Lines::<X, AXIS>::slot(at)),
        );
        macro_rules! halve {
            ($from:expr, $to:expr) => { halve!($from, $to; 0 1 2 3 4 5 6 7) };
            ($from:expr, $to:expr; $($done:literal)*) => {$(
                if const { $from <= $done && $done < $to } {
                    unrolled!(at < X::SLOTS >> ($done + 1) => list.set(at, f(list.get(2 * at), list.get(2 * at + 1))));
                }
            )*};
        }
        halve!(0, Self::HALVED[0]);
        unrolled!(bit < Self::ALONG.lanes => {
            let lane = 1 << (Self::ALONG.first_lane + bit as u32);
            let is_later = IS_ORDERED && thread() & lane != 0;
            unrolled!(at < X::SLOTS >> Self::HALVED[0] => {
                // SAFETY: the threads are in step.
                let (own, other) = (list.get(at), unsafe { shuffle_xor(list.get(at), lane) });
                let (earlier, later) = if is_later { (other, own) } else { (own, other) };
                list.set(at, f(earlier, later));
            });
        });
        halve!(Self::HALVED[0], Self::HALVED[1]);
        if const { Self::WARPS > 1 } {
            Self::join_warps(&mut list, f);
        }
        halve!(Self::HALVED[1], Self::ALONG.slot_bits());
        Slots::from_fn(
            #[inline(always)]
            |at| list.get(at),
        )
    }

    /// Each warp posts its results, and each thread combines those of all warps.
    #[inline(always)]
    fn join_warps(list: &mut Slots<T, X>, f: impl Fn(T, T) -> T) {
        let (thread, size) = (thread(), size_of::<T>());
        let (row, first) = ((Self::WARPS * size) as u32, scratch::<Self>());
        let cells =
            inlined!(|at: usize| first
                + ((at * Self::SHARERS) as u32 + Self::ACROSS.rank_of(thread)) * row);
        let warp = Self::ALONG.rank_of(thread) >> Self::ALONG.lanes;
        let is_writer = thread
            & const { X::SPREAD.idle_bits() | Self::ALONG.thread_bits(!0) % WARP as u32 }
            == 0;
        meet();
        unrolled!(at < Self::POSTED => {
            // SAFETY: the scratch has room for these cells, each of which has one writer.
            unsafe { store_shared(cells(at) + warp * size as u32, size, is_writer, Words::one(list.get(at))) }
        });
        meet();
        let run = Self::WARPS.min(VECTOR / size);
        unrolled!(at < Self::POSTED => {
            let of = inlined!(|warp: usize| {
                let from = cells(at) + ((warp - warp % run) * size) as u32;
                // SAFETY: the cells were written before the barrier, and a run of them is aligned.
                unsafe { load_shared(from, run * size, true, Words([0; 4])) }.get::<T>(warp % run)
            });
            let two = inlined!(|first: usize| f(of(first), of(first + 1)));
            let four = inlined!(|first: usize| f(two(first), two(first + 2)));
            list.set(at, match Self::WARPS {
                2 => two(0),
                4 => four(0),
                _ => f(four(0), four(4)),
            });
        });
    }
}

/// One step of Sklansky's scan: each element whose index has this `BIT` takes in the last element
/// before it whose index has not.
struct ScanStep<T, X, const AXIS: usize, const BIT: u32>(PhantomData<(T, X)>);

impl<T: Scalar, X: Spreading, const AXIS: usize, const BIT: u32> Room
    for ScanStep<T, X, AXIS, BIT>
{
    const BYTES: u32 = (X::SLOTS / Self::GROUP * THREADS * size_of::<T>()) as u32;
}

impl<T: Scalar, X: Spreading, const AXIS: usize, const BIT: u32> ScanStep<T, X, AXIS, BIT> {
    const ALONG: Along = Lines::<X, AXIS>::ALONG;
    /// The bits of the thread's number that are below `BIT` in the index, and the one that is `BIT`.
    const BELOW: u32 = Self::ALONG.thread_bits((1 << BIT) - 1);
    const OWN: u32 = Self::ALONG.thread_bits(1 << BIT);
    /// How many slots differ only below `BIT`, and how many take in the same element or hold it.
    const HALF: usize = 1 << (BIT - Self::BELOW.count_ones());
    const GROUP: usize = if Self::OWN == 0 { 2 * Self::HALF } else { Self::HALF };

    #[inline(always)]
    fn run(slots: &mut Slots<T, X>, f: impl Fn(T, T) -> T) {
        let (source, size) = ((thread() | Self::BELOW) & !Self::OWN, size_of::<T>());
        let slot =
            inlined!(|group: usize, at: usize| Lines::<X, AXIS>::slot(group * Self::GROUP + at));
        let cell = inlined!(|group: usize, thread: u32| scratch::<Self>()
            + ((group * THREADS) as u32 + thread) * size as u32);
        if const { Self::BELOW | Self::OWN >= WARP as u32 } {
            meet();
            unrolled!(group < X::SLOTS / Self::GROUP => {
                let last = Words::one(slots.get(slot(group, Self::HALF - 1)));
                // SAFETY: the scratch has a cell for each group and thread.
                unsafe { store_shared(cell(group, thread()), size, true, last) }
            });
            meet();
        }
        unrolled!(group < X::SLOTS / Self::GROUP => {
            let last = slots.get(slot(group, Self::HALF - 1));
            let earlier = if const { Self::BELOW | Self::OWN == 0 } {
                last
            } else if const { Self::BELOW | Self::OWN < WARP as u32 } {
                // SAFETY: the threads are in step.
                unsafe { shuffle(last, source) }
            } else {
                // SAFETY: the cell was written before the barrier.
                unsafe { load_shared(cell(group, source), size, true, Words([0; 4])) }.get(0)
            };
            // The closure may trap, so it gets only the pairs that the CPU gives it.
            if thread() & Self::OWN == Self::OWN {
                unrolled!(at < Self::HALF => {
                    let later = slot(group, Self::GROUP - Self::HALF + at);
                    slots.set(later, f(earlier, slots.get(later)));
                });
            }
        });
    }
}

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    /// One value for each row.
    #[inline(always)]
    pub fn fold_rows<const IS_ORDERED: bool>(
        self,
        f: impl Fn(T, T) -> T + Copy,
    ) -> Values<T, R, Unit> {
        Values(respread(&Reduction::<T, Of<R, C>, 1, IS_ORDERED>::run(&self.0, f)))
    }

    /// One value for each column.
    #[inline(always)]
    pub fn fold_columns<const IS_ORDERED: bool>(
        self,
        f: impl Fn(T, T) -> T + Copy,
    ) -> Values<T, Unit, C> {
        Values(respread(&Reduction::<T, Of<R, C>, 0, IS_ORDERED>::run(&self.0, f)))
    }

    #[inline(always)]
    pub fn scan<const AXIS: usize>(mut self, f: impl Fn(T, T) -> T + Copy) -> Self {
        macro_rules! steps {
            ($($bit:literal)*) => {$(
                if const { $bit < Of::<R, C>::SPREAD.0[AXIS].bits() } {
                    ScanStep::<T, Of<R, C>, AXIS, $bit>::run(&mut self.0, f);
                }
            )*};
        }
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        self
    }
}
