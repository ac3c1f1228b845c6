//! The loops that fold each row of a batch into one state.

use super::{Batch, Fold, VECTOR};
use crate::host::simd::{self, PAGE, vectorised};

vectorised! {
    pub unsafe fn rows<F: Fold>(batch: &Batch) {
        if const { F::REPEATS } && (VECTOR..8 * VECTOR).contains(&(batch.len * size_of::<F::Item>())) {
            // SAFETY: the contract is the same, and a row fills a vector.
            return unsafe {
                match const { VECTOR / size_of::<F::Item>() } {
                    32 => short_rows::<F, 32>(batch),
                    16 => short_rows::<F, 16>(batch),
                    8 => short_rows::<F, 8>(batch),
                    _ => short_rows::<F, 4>(batch),
                }
            };
        }
        for row in 0..batch.rows {
            // SAFETY: the batch holds this row, and a state for it.
            let (values, state) =
                unsafe { (batch.row(row), &mut *batch.states.cast::<F::Total>().add(row)) };
            let mut total = *state;
            for values in values.chunks(F::SPAN) {
                total = F::merge(total, F::span(values));
            }
            *state = total;
        }
    }
}

/// Folds rows of at least `N` values in whole vectors, of which the last overlaps the one before.
#[inline(always)]
unsafe fn short_rows<F: Fold, const N: usize>(batch: &Batch) {
    // SAFETY: the contract is the same, and these vectors start inside a row.
    unsafe {
        match (batch.len - 1) / N {
            0 | 1 => rows_of_vectors::<F, N>(batch, 1),
            2 => rows_of_vectors::<F, N>(batch, 2),
            whole => rows_of_vectors::<F, N>(batch, whole),
        }
    }
}

/// [`short_rows`], for rows that `whole` vectors and a last one cover.
#[inline(always)]
unsafe fn rows_of_vectors<F: Fold, const N: usize>(batch: &Batch, whole: usize) {
    let Batch { values, pitch, rows, len, states, .. } = *batch;
    for row in 0..rows {
        // SAFETY: the batch holds this row, in which each vector lies, and a state for it.
        unsafe {
            let values = values.offset(row as isize * pitch).cast::<F::Item>();
            simd::prefetch(values.cast::<u8>().wrapping_add(PAGE));
            let mut lanes = [F::identity(); N];
            for (at, lane) in lanes.iter_mut().enumerate() {
                *lane = F::combine(F::lift(*values.add(at)), F::lift(*values.add(len - N + at)));
            }
            for vector in 1..whole {
                for (at, lane) in lanes.iter_mut().enumerate() {
                    *lane = F::combine(*lane, F::lift(*values.add(vector * N + at)));
                }
            }
            let mut part = F::identity();
            for lane in lanes {
                part = F::combine(part, lane);
            }
            let state = states.cast::<F::Total>().add(row);
            *state = F::merge(*state, F::widen(part));
        }
    }
}
