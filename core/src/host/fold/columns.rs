//! The loops that fold each column of a batch into one state.

use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

use super::{Batch, Fold, MAX_STATES};
use crate::host::simd::{self, Aligned, LINE, PAGE, vectorised};

/// As [`columns`], but reads short rows that follow each other as a few long ones.
pub unsafe fn joined_columns<F: Fold>(batch: &Batch) {
    const LONG: usize = 256;

    let Batch { len, pitch, rows, .. } = *batch;
    let joined = (LONG / len).min(rows / 8);
    if const { size_of::<F::Total>() > 32 }
        || joined < 4
        || pitch != (len * size_of::<F::Item>()) as isize
    {
        // SAFETY: the contract is the same.
        return unsafe { columns::<F>(batch) };
    }
    let Aligned(wide) = &mut Aligned([F::widen(F::identity()); LONG]);
    let (states, done) = (wide.as_mut_ptr().cast(), rows / joined * joined);
    let (long_len, long_pitch) = (joined * len, joined as isize * pitch);
    // SAFETY: the long rows are the first `done` of the batch, which has no gaps, and `wide` has a
    // state for each of their columns.
    unsafe {
        columns::<F>(&Batch {
            len: long_len,
            pitch: long_pitch,
            rows: rows / joined,
            states,
            ..*batch
        });
        let values = batch.values.offset(done as isize * pitch);
        columns::<F>(&Batch { values, rows: rows - done, ..*batch });
        let states = slice::from_raw_parts_mut(batch.states.cast::<F::Total>(), len);
        for row in wide[..long_len].chunks(len) {
            states.iter_mut().zip(row).for_each(|(state, &more)| *state = F::merge(*state, more));
        }
    }
}

vectorised! {
    widest unsafe fn columns<F: Fold>(batch: &Batch) {
        /// The rows that a part takes. A value meets at most 14 roundings in it.
        const ROWS: usize = 32;

        // SAFETY: the batch holds a state for each column, apart from its values.
        let states = unsafe { slice::from_raw_parts_mut(batch.states.cast(), batch.len) };
        if const { size_of::<F::Total>() <= 2 * size_of::<F::Item>() || size_of::<F::Part>() > 4 } {
            let add = |state, part| F::merge(state, F::widen(part));
            // SAFETY: the batch holds these rows.
            return unsafe { add_rows::<F, _>(states, batch, 0..batch.rows, add) };
        }
        // In one loop with the narrow values, such wide states would leave the vectors mostly empty.
        let mut room = Aligned([MaybeUninit::<u32>::uninit(); MAX_STATES]);
        let room = room.0[..batch.len].as_mut_ptr().cast();
        for first in (0..batch.rows).step_by(ROWS) {
            // SAFETY: a part here is no larger than a `u32`.
            let parts = unsafe { slice::from_raw_parts_mut(room, batch.len) };
            parts.fill(MaybeUninit::new(F::identity()));
            // SAFETY: the parts are filled, and the batch holds these rows.
            let parts = unsafe {
                let parts = parts.assume_init_mut();
                add_rows::<F, _>(parts, batch, first..batch.rows.min(first + ROWS), F::combine);
                parts
            };
            for (state, part) in states.iter_mut().zip(parts) {
                *state = F::merge(*state, F::widen(*part));
            }
        }
    }
}

/// Joins up to 8 rows at a time, and passes the part of each column to `add` with its total.
///
/// # Safety
///
/// The batch holds those rows, each as long as `totals`.
#[inline(always)]
unsafe fn add_rows<F: Fold, S: Copy>(
    totals: &mut [S],
    batch: &Batch,
    mut rows: Range<usize>,
    add: impl Fn(S, F::Part) -> S,
) {
    let pitch = batch.pitch;
    // The processor's prefetcher follows one stream in a page, so near rows are taken far apart.
    let apart = rows.len() / 8;
    if pitch.unsigned_abs() < PAGE && apart > 1 {
        let ahead = batch.is_far.then_some((batch.rows as isize).wrapping_mul(pitch));
        for row in rows.start..rows.start + apart {
            let top = batch.values.wrapping_offset(row as isize * pitch).cast();
            // SAFETY: the eighth of these rows is before `rows.start + 8 * apart`.
            unsafe { add_group::<F, S, 8>(totals, top, (apart as isize * pitch, ahead), &add) };
        }
        rows.start += 8 * apart;
    }
    // After a few rows come their next columns, and otherwise the next rows.
    let ahead = batch.is_far.then_some(match batch.rows {
        ..8 => (batch.len * size_of::<F::Item>()) as isize,
        _ => pitch.wrapping_mul(8),
    });
    while !rows.is_empty() {
        let top = batch.values.wrapping_offset(rows.start as isize * pitch).cast::<F::Item>();
        // SAFETY: the caller vouches for the rows.
        rows.start += unsafe {
            match rows.len() {
                8.. => add_group::<F, S, 8>(totals, top, (pitch, ahead), &add),
                3.. => add_group::<F, S, 3>(totals, top, (pitch, ahead), &add),
                _ => add_group::<F, S, 1>(totals, top, (pitch, ahead), &add),
            }
        };
    }
}

/// [`add_rows`] for the `N` rows from `top` on. It prefetches `ahead` of them, and returns `N`.
#[inline(always)]
unsafe fn add_group<F: Fold, S: Copy, const N: usize>(
    totals: &mut [S],
    mut top: *const F::Item,
    (pitch, ahead): (isize, Option<isize>),
    add: impl Fn(S, F::Part) -> S,
) -> usize {
    // Longer bursts of prefetches would stall.
    let piece = if ahead.is_some() { 4 * LINE / size_of::<F::Item>() } else { MAX_STATES };
    for totals in totals.chunks_mut(piece) {
        if let Some(ahead) = ahead {
            for byte in (0..totals.len() * size_of::<F::Item>()).step_by(LINE) {
                let next = top.cast::<u8>().wrapping_offset(ahead).wrapping_add(byte);
                (0..N as isize).for_each(|row| simd::prefetch(next.wrapping_offset(row * pitch)));
            }
        }
        for (at, total) in totals.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the rows.
            unsafe {
                let mut part = F::lift(*top.add(at));
                for row in 1..N as isize {
                    part = F::push(part, *top.add(at).byte_offset(row * pitch));
                }
                *total = add(*total, part);
            }
        }
        top = top.wrapping_add(totals.len());
    }
    N
}
