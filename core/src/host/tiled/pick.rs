//! Reductions that pick one element. They compare integer keys, in which a NaN always wins.

use core::marker::PhantomData;
use core::slice;

use half::{bf16, f16};
use num_traits::{Bounded, PrimInt};

use super::fold::{Batch, Fold, Folder, States};
use crate::element::Mask;
use crate::host::simd::vectorised;

/// A scalar that is ordered as an integer of its size.
pub trait Keyed: Copy {
    type Key: PrimInt;

    /// The key for finding the greatest value, or without `MAX` the least.
    fn key<const MAX: bool>(self) -> Self::Key;
    fn from_key<const MAX: bool>(key: Self::Key) -> Self;

    /// As `key`, but the same for both zeros of a float, and for all NaNs.
    #[inline(always)]
    fn rank<const MAX: bool>(self) -> Self::Key {
        self.key::<MAX>()
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Keyed for $ty {
            type Key = Self;

            #[inline(always)]
            fn key<const MAX: bool>(self) -> Self {
                self
            }

            #[inline(always)]
            fn from_key<const MAX: bool>(key: Self) -> Self {
                key
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

impl Keyed for Mask {
    type Key = u8;

    #[inline(always)]
    fn key<const MAX: bool>(self) -> u8 {
        self.get().into()
    }

    #[inline(always)]
    fn from_key<const MAX: bool>(key: u8) -> Self {
        Self::from(key != 0)
    }
}

macro_rules! floats {
    ($($ty:ty: $key:ty),*) => {$(
        impl Keyed for $ty {
            type Key = $key;

            // In the total order, NaNs lie at both ends. A shift wraps the losing ones around.
            #[inline(always)]
            fn key<const MAX: bool>(self) -> $key {
                let (bits, nans) = (self.to_bits() as $key, (1 << (Self::MANTISSA_DIGITS - 1)) - 1);
                let ordered = bits ^ (bits >> (<$key>::BITS - 1) & <$key>::MAX);
                ordered.wrapping_sub(if MAX { nans } else { -nans })
            }

            #[inline(always)]
            fn from_key<const MAX: bool>(key: $key) -> Self {
                let nans = (1 << (Self::MANTISSA_DIGITS - 1)) - 1;
                let ordered = key.wrapping_add(if MAX { nans } else { -nans });
                Self::from_bits((ordered ^ (ordered >> (<$key>::BITS - 1) & <$key>::MAX)) as _)
            }

            #[inline(always)]
            fn rank<const MAX: bool>(self) -> $key {
                let bits = self.to_bits() as $key;
                match bits & <$key>::MAX {
                    size if size > Self::INFINITY.to_bits() as $key => !worst::<$key, MAX>(),
                    size => if bits < 0 { -size } else { size },
                }
            }
        }
    )*};
}

floats!(f16: i16, bf16: i16, f32: i32, f64: i64);

/// The key that loses to, or ties with, every other.
#[inline(always)]
fn worst<K: Bounded, const MAX: bool>() -> K {
    if MAX { K::min_value() } else { K::max_value() }
}

#[inline(always)]
fn beats<K: Ord, const MAX: bool>(a: K, b: K) -> bool {
    if MAX { a > b } else { a < b }
}

#[inline(always)]
fn better<K: Ord, const MAX: bool>(a: K, b: K) -> K {
    if MAX { a.max(b) } else { a.min(b) }
}

/// The greatest value, or without `MAX` the least.
pub struct Extreme<T, const MAX: bool>(PhantomData<T>);

impl<T: Keyed, const MAX: bool> Fold for Extreme<T, MAX> {
    type Item = T;
    type Part = T::Key;
    type State = T::Key;
    type Output = T;

    const SPAN: usize = usize::MAX;
    const REPEATS: bool = true;

    #[inline(always)]
    fn neutral() -> T::Key {
        worst::<_, MAX>()
    }

    #[inline(always)]
    fn lift(item: T) -> T::Key {
        item.key::<MAX>()
    }

    #[inline(always)]
    fn join(a: T::Key, b: T::Key) -> T::Key {
        better::<_, MAX>(a, b)
    }

    #[inline(always)]
    fn widen(part: T::Key) -> T::Key {
        part
    }

    #[inline(always)]
    fn merge(a: T::Key, b: T::Key) -> T::Key {
        better::<_, MAX>(a, b)
    }

    #[inline(always)]
    fn finish(state: T::Key, _: f64) -> T {
        T::from_key::<MAX>(state)
    }
}

/// The loops of `argmax`, or without `MAX` of `argmin`. A state is the best rank so far.
#[inline]
pub const fn locator<T: Keyed, const MAX: bool>() -> Folder {
    Folder {
        item: size_of::<T>(),
        state: size_of::<T::Key>(),
        locates: true,
        takes_short_rows: false,
        start: start::<T::Key, MAX>,
        rows: rows::<T, MAX>,
        columns: columns::<T, MAX>,
        merge: merge::<T::Key, MAX>,
        finish,
    }
}

/// Takes the candidate if it is better, or as good and earlier. Positions come in any order.
#[inline(always)]
fn offer<K: PrimInt, const MAX: bool>(best: (&mut K, &mut i64), rank: K, position: i64) {
    let wins = beats::<_, MAX>(rank, *best.0) | (rank == *best.0) & (position < *best.1);
    *best.1 = core::hint::select_unpredictable(wins, position, *best.1);
    *best.0 = better::<_, MAX>(rank, *best.0);
}

unsafe fn start<K: PrimInt, const MAX: bool>([ranks, positions]: &mut States, count: usize) {
    for (at, position) in positions[..count].iter_mut().enumerate() {
        position.write(i64::MAX);
        // SAFETY: a rank is no larger than a position.
        unsafe { ranks.as_mut_ptr().cast::<K>().add(at).write(worst::<_, MAX>()) };
    }
}

unsafe fn merge<K: PrimInt, const MAX: bool>(to: &mut States, from: &States, count: usize) {
    let [ranks, positions] = to;
    for (at, position) in positions[..count].iter_mut().enumerate() {
        // SAFETY: both hold `count` states.
        unsafe {
            let best = (&mut *ranks.as_mut_ptr().cast::<K>().add(at), position.assume_init_mut());
            let rank = *from[0].as_ptr().cast::<K>().add(at);
            offer::<K, MAX>(best, rank, from[1][at].assume_init());
        }
    }
}

unsafe fn finish(states: &States, count: usize, out: *mut u8, _: f64) {
    // SAFETY: there are `count` positions, and room for them.
    unsafe { out.copy_from_nonoverlapping(states[1].as_ptr().cast(), count * size_of::<i64>()) }
}

vectorised! {
    unsafe fn rows<T: Keyed, const MAX: bool>(batch: &Batch) {
        /// The best of so many values is found in vectors, and searched for only if it matters.
        const SPAN: usize = 256;

        for row in 0..batch.rows {
            // SAFETY: the batch holds this row, and a state and a position for it.
            let (values, best, position) = unsafe {
                let best = &mut *batch.states.cast::<T::Key>().add(row);
                (batch.row::<T>(row), best, &mut *batch.positions.add(row))
            };
            for (number, values) in values.chunks(SPAN).enumerate() {
                let mut rank = worst::<_, MAX>();
                for value in values {
                    rank = better::<_, MAX>(rank, value.rank::<MAX>());
                }
                if !beats::<_, MAX>(*best, rank) {
                    // Where positions fall along the row, the last match is the earliest.
                    let (mut first, mut last) = (u32::MAX, 0);
                    for (value, at) in values.iter().zip(0..SPAN as u32) {
                        let matches = value.rank::<MAX>() == rank;
                        first = first.min(if matches { at } else { u32::MAX });
                        last = last.max(if matches { at } else { 0 });
                    }
                    let at = number * SPAN + if batch.step < 0 { last } else { first } as usize;
                    offer::<_, MAX>((best, position), rank, batch.position + at as i64 * batch.step);
                }
            }
        }
    }
}

vectorised! {
    unsafe fn columns<T: Keyed, const MAX: bool>(batch: &Batch) {
        for row in 0..batch.rows {
            // SAFETY: the batch holds this row, and a state and a position for each column.
            let (values, ranks, positions) = unsafe {
                let ranks = slice::from_raw_parts_mut(batch.states.cast::<T::Key>(), batch.len);
                (batch.row::<T>(row), ranks, slice::from_raw_parts_mut(batch.positions, batch.len))
            };
            let position = batch.position + row as i64 * batch.step;
            for (best, value) in ranks.iter_mut().zip(positions).zip(values) {
                offer::<_, MAX>(best, value.rank::<MAX>(), position);
            }
        }
    }
}
