//! Scans. Each running value is a fold's total, which is exact enough for any length.

use core::mem::MaybeUninit;

use super::{room, slice};
use crate::Result;
use crate::host::simd::vectorised;
use crate::ops::reduce::Fold;
use crate::program::{Algorithm, Request};

/// The columns that are scanned together.
const COLUMNS: usize = 2048;

/// Adds an item to a running total, and gives the result at that item.
#[inline(always)]
fn step<F: Fold>(total: &mut F::Total, item: F::Item, is_exclusive: bool) -> F::Output {
    let before = *total;
    *total = F::merge(before, F::widen(F::lift(item)));
    F::finish(if is_exclusive { before } else { *total }, 1)
}

vectorised! {
    /// Scans each row of `len` items.
    fn rows<F: Fold>(items: &[F::Item], results: &mut [MaybeUninit<F::Output>], len: usize, is_exclusive: bool, is_backward: bool) {
        for (items, results) in items.chunks_exact(len).zip(results.chunks_exact_mut(len)) {
            let (pairs, mut total) = (items.iter().zip(results), F::widen(F::identity()));
            if is_backward {
                for (&item, result) in pairs.rev() {
                    result.write(step::<F>(&mut total, item, is_exclusive));
                }
            } else {
                for (&item, result) in pairs {
                    result.write(step::<F>(&mut total, item, is_exclusive));
                }
            }
        }
    }
}

vectorised! {
    /// Scans each column of blocks of `[len, inner]`.
    fn columns<F: Fold>(items: &[F::Item], results: &mut [MaybeUninit<F::Output>], len: usize, inner: usize, is_exclusive: bool, is_backward: bool) {
        let mut totals = [F::widen(F::identity()); COLUMNS];
        for (items, results) in items.chunks_exact(len * inner).zip(results.chunks_exact_mut(len * inner)) {
            for first in (0..inner).step_by(COLUMNS) {
                let totals = &mut totals[..COLUMNS.min(inner - first)];
                totals.fill(F::widen(F::identity()));
                for row in 0..len {
                    let start = inner * if is_backward { len - 1 - row } else { row } + first;
                    for ((total, &item), result) in totals.iter_mut().zip(&items[start..]).zip(&mut results[start..]) {
                        result.write(step::<F>(total, item, is_exclusive));
                    }
                }
            }
        }
    }
}

pub unsafe fn run<F: Fold>(request: &Request<'_, ()>) -> Result<()> {
    let Algorithm::Scan { is_exclusive, is_backward, .. } = request.algorithm else {
        unreachable!()
    };
    let (source, target) = (&request.sources[0], &request.targets[0]);
    // SAFETY: both are packed, and hold the fold's types.
    let (items, results) = unsafe { (slice(source), room(target)) };
    match (source.extents[1], source.extents[2]) {
        (len, 1) => rows::<F>(items, results, len, is_exclusive, is_backward),
        (len, inner) => columns::<F>(items, results, len, inner, is_exclusive, is_backward),
    }
    Ok(())
}
