//! The loops of `argmin` and `argmax`, which keep ranks and positions apart so that they vectorise.

use core::slice;

use num_traits::PrimInt;

use super::{Batch, Folder, positions};
use crate::element::Keyed;
use crate::host::simd::vectorised;
use crate::ops::reduce::picks::{beats, better, worst};

impl Folder {
    /// The loops of `argmax`, or without `MAX` of `argmin`. A state is the best rank so far, and
    /// the states fill a [`States`](super::States) from its start.
    #[inline]
    pub const fn locating<T: Keyed, const MAX: bool>() -> Self {
        Self {
            item: size_of::<T>(),
            state: size_of::<T::OrderKey>(),
            locates: true,
            takes_short_rows: false,
            start: start::<T::OrderKey, MAX>,
            rows: rows::<T, MAX>,
            columns: columns::<T, MAX>,
            merge: merge::<T::OrderKey, MAX>,
            finish,
        }
    }
}

/// Takes the candidate if it is better, or as good and earlier. Positions come in any order.
#[inline(always)]
fn offer<K: PrimInt, const MAX: bool>(best: (&mut K, &mut i64), rank: K, position: i64) {
    let wins = beats::<_, MAX>(rank, *best.0) | (rank == *best.0) & (position < *best.1);
    *best.1 = core::hint::select_unpredictable(wins, position, *best.1);
    *best.0 = better::<_, MAX>(rank, *best.0);
}

unsafe fn start<K: PrimInt, const MAX: bool>(ranks: *mut u8, count: usize) {
    for at in 0..count {
        // SAFETY: there is room for `count` ranks, each no larger than a position, and positions.
        unsafe {
            ranks.cast::<K>().add(at).write(worst::<_, MAX>());
            positions(ranks).add(at).write(i64::MAX);
        }
    }
}

unsafe fn merge<K: PrimInt, const MAX: bool>(to: *mut u8, from: *const u8, count: usize) {
    for at in 0..count {
        // SAFETY: both hold `count` states.
        unsafe {
            let best = (&mut *to.cast::<K>().add(at), &mut *positions(to).add(at));
            offer::<K, MAX>(best, *from.cast::<K>().add(at), *positions(from.cast_mut()).add(at));
        }
    }
}

unsafe fn finish(states: *const u8, count: usize, out: *mut u8, _: usize) {
    // SAFETY: there are `count` positions, and room for them.
    unsafe {
        out.copy_from_nonoverlapping(positions(states.cast_mut()).cast(), count * size_of::<i64>())
    }
}

vectorised! {
    unsafe fn rows<T: Keyed, const MAX: bool>(batch: &Batch) {
        /// The best of so many values is found in vectors, and searched for only if it matters.
        const SPAN: usize = 256;

        for row in 0..batch.rows {
            // SAFETY: the batch holds this row, and a state and a position for it.
            let (values, best, position) = unsafe {
                let best = &mut *batch.states.cast::<T::OrderKey>().add(row);
                (batch.row::<T>(row), best, &mut *batch.positions.add(row))
            };
            for (number, values) in values.chunks(SPAN).enumerate() {
                let mut rank = worst::<_, MAX>();
                for value in values {
                    rank = better::<_, MAX>(rank, T::to_order_rank::<MAX>(*value));
                }
                if !beats::<_, MAX>(*best, rank) {
                    // Where positions fall along the row, the last match is the earliest.
                    let (mut first, mut last) = (u32::MAX, 0);
                    for (value, at) in values.iter().zip(0..SPAN as u32) {
                        let matches = T::to_order_rank::<MAX>(*value) == rank;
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
                let ranks = slice::from_raw_parts_mut(batch.states.cast::<T::OrderKey>(), batch.len);
                (batch.row::<T>(row), ranks, slice::from_raw_parts_mut(batch.positions, batch.len))
            };
            let position = batch.position + row as i64 * batch.step;
            for (best, value) in ranks.iter_mut().zip(positions).zip(values) {
                offer::<_, MAX>(best, T::to_order_rank::<MAX>(*value), position);
            }
        }
    }
}
