//! Folds of ranges of rows, with no heap.

use core::ops::Range;

use super::{bad_index, elements, sort_key};
use crate::host::direct::count;
use crate::host::operand::{Operand, advance, plan};
use crate::host::simd::vectorised;
use crate::layout::Region;
use crate::ops::reduce::Fold;
use crate::program::Request;
use crate::{Integer, MAX_RANK, Result, Scalar};

/// The columns that are folded together, and the rows that join in a part.
const COLUMNS: usize = 64;
const ROWS: usize = 16;

/// A matrix: its first element, and the bytes between its rows and between its columns.
#[derive(Clone, Copy)]
struct Sheet(*mut u8, isize, isize);

impl Sheet {
    #[inline(always)]
    fn at<T>(self, row: usize, column: usize) -> *mut T {
        self.0.wrapping_offset(row as isize * self.1 + column as isize * self.2).cast()
    }
}

vectorised! {
    /// Folds each range of rows of `from` into a row of `to`.
    ///
    /// # Safety
    ///
    /// The sheets have those rows, `width` columns and the fold's types.
    unsafe fn fold_sheet<F: Fold>(to: Sheet, from: Sheet, width: usize, ranges: &mut dyn Iterator<Item = Range<usize>>) {
        let (none, size) = (F::widen(F::identity()), size_of::<F::Item>() as isize);
        let (mut parts, mut totals) = ([F::identity(); COLUMNS], [none; COLUMNS]);
        for (number, range) in ranges.enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                if width == 1 && from.1 == size && range.len() >= ROWS {
                    let items = core::slice::from_raw_parts(from.at(range.start, 0), range.len());
                    let mut total = none;
                    for span in items.chunks(F::SPAN) {
                        total = F::merge(total, F::span(span));
                    }
                    to.at::<F::Output>(number, 0).write(F::finish(total, range.len()));
                    continue;
                }
                for first in (0..width).step_by(COLUMNS) {
                    let len = COLUMNS.min(width - first);
                    let (parts, totals) = (&mut parts[..len], &mut totals[..len]);
                    totals.fill(none);
                    for start in range.clone().step_by(ROWS) {
                        for (at, part) in parts.iter_mut().enumerate() {
                            *part = F::lift(*from.at(start, first + at));
                        }
                        for row in start + 1..range.end.min(start + ROWS) {
                            for (at, part) in parts.iter_mut().enumerate() {
                                *part = F::push(*part, *from.at(row, first + at));
                            }
                        }
                        for (total, &part) in totals.iter_mut().zip(&*parts) {
                            *total = F::merge(*total, F::widen(part));
                        }
                    }
                    for (at, &total) in totals.iter().enumerate() {
                        to.at::<F::Output>(number, first + at).write(F::finish(total, range.len()));
                    }
                }
            }
        }
    }
}

/// # Safety
///
/// The regions hold the fold's types, and differ only in their rows. Each range is one of `values`,
/// and `target` has a row for it.
unsafe fn fold<F: Fold>(
    values: &Region<()>,
    target: &Region<()>,
    ranges: impl Iterator<Item = Range<usize>> + Clone,
) {
    if target.count() == 0 {
        return;
    }
    let first_row = |region: &Region<()>| Operand {
        strides: region.geometry().without(0).strides,
        ..Operand::of(region)
    };
    let mut sides = [first_row(values), first_row(target)];
    let extents = plan::<2>(&values.extents[1..], &mut sides, &mut []);
    // Where a segment's own values lie closest together, each column is folded alone.
    let (width, outer) = match extents.split_last() {
        Some((&width, outer)) if sides[0].strides[outer.len()] <= values.strides[0].abs() => {
            (width, outer)
        }
        _ => (1, &extents[..]),
    };
    let mut place = [0; MAX_RANK];
    for _ in 0..count(outer) {
        let place = &mut place[..outer.len()];
        let sheet = |side: &Operand, pitch| Sheet(side.at(place), pitch, side.strides[outer.len()]);
        let (from, to) = (sheet(&sides[0], values.strides[0]), sheet(&sides[1], target.strides[0]));
        // SAFETY: the sheets are parts of the regions, and the caller vouches for the ranges.
        unsafe { fold_sheet::<F>(to, from, width, &mut ranges.clone()) };
        advance(place, outer);
    }
}

/// The ranges between neighbouring numbers.
fn between(
    mut ends: impl Iterator<Item = usize> + Clone,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let first = ends.next().unwrap_or(0);
    ends.scan(first, |start, end| Some(core::mem::replace(start, end)..end))
}

pub unsafe fn by_offsets<F: Fold, I: Integer>(request: &Request<'_, ()>) -> Result<()> {
    let ([values, offsets], [target]) = (request.sources, request.targets) else { unreachable!() };
    // SAFETY: the offsets hold `I`.
    let offsets = unsafe { elements::<I>(offsets) };
    offsets.clone().try_fold(0, |before, offset| match offset.to_usize() {
        Some(at) if (before..=values.extents[0]).contains(&at) => Ok(at),
        _ => Err(bad_index(request, offset)),
    })?;
    // SAFETY: the offsets were just checked, and the target has a row for each but the last.
    unsafe { fold::<F>(values, target, between(offsets.map(|it| it.cast::<u64>() as usize))) };
    Ok(())
}

pub unsafe fn by_runs<F: Fold, Id: Scalar>(request: &Request<'_, ()>) -> Result<()> {
    let ([values, ids], [target, count]) = (request.sources, request.targets) else {
        unreachable!()
    };
    let (len, ids) = (ids.extents[0], Sheet(ids.address, ids.strides[0], 0));
    // SAFETY: it is called only with rows below the number of ids.
    let id = move |row| sort_key::<Id, false>(unsafe { *ids.at(row, 0) });
    let ends = (0..=len).filter(move |&row| row == 0 || row == len || id(row) != id(row - 1));
    // SAFETY: the runs are ranges of the values, and no more are taken than the target has rows.
    unsafe {
        count.address.cast::<i64>().write(ends.clone().count() as i64 - 1);
        fold::<F>(values, target, between(ends).take(target.extents[0]));
    }
    Ok(())
}
