//! The loops that fold each row of a batch into one state.

use super::fold::{Batch, Fold, VECTOR};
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
                unsafe { (batch.row(row), &mut *batch.states.cast::<F::State>().add(row)) };
            let mut total = *state;
            for values in values.chunks(F::SPAN) {
                total = match const { F::ROUNDS } {
                    true => in_lanes::<F>(total, values),
                    false => F::merge(total, F::widen(in_any_order::<F>(values))),
                };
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
            let mut lanes = [F::neutral(); N];
            for (at, lane) in lanes.iter_mut().enumerate() {
                *lane = F::join(F::lift(*values.add(at)), F::lift(*values.add(len - N + at)));
            }
            for vector in 1..whole {
                for (at, lane) in lanes.iter_mut().enumerate() {
                    *lane = F::join(*lane, F::lift(*values.add(vector * N + at)));
                }
            }
            let mut part = F::neutral();
            for lane in lanes {
                part = F::join(part, lane);
            }
            let state = states.cast::<F::State>().add(row);
            *state = F::merge(*state, F::widen(part));
        }
    }
}

#[inline(always)]
fn in_any_order<F: Fold>(values: &[F::Item]) -> F::Part {
    let mut part = F::neutral();
    for &value in values {
        part = F::join(part, F::lift(value));
    }
    part
}

/// Folds at most `SPAN` values into `state`, in a fixed order that suits vectors of 8 lanes.
#[inline(always)]
fn in_lanes<F: Fold>(state: F::State, values: &[F::Item]) -> F::State {
    let (eights, rest) = values.as_chunks::<8>();
    let (blocks, eights) = eights.as_chunks::<4>();
    let mut lanes = [F::neutral(); 8];
    for [a, b, c, d] in blocks {
        for at in 0..8 {
            let low = F::join(F::lift(a[at]), F::lift(b[at]));
            let high = F::join(F::lift(c[at]), F::lift(d[at]));
            lanes[at] = F::join(lanes[at], F::join(low, high));
        }
    }
    for eight in eights {
        for at in 0..8 {
            lanes[at] = F::join(lanes[at], F::lift(eight[at]));
        }
    }
    // Left to see the next step, the compiler would keep the lanes in pairs.
    let [a, b, c, d, e, f, g, h] = core::hint::black_box(lanes);
    let low = F::join(F::join(a, b), F::join(c, d));
    let high = F::join(F::join(e, f), F::join(g, h));
    let part = F::merge(F::widen(F::join(low, high)), F::widen(in_any_order::<F>(rest)));
    F::merge(state, part)
}
