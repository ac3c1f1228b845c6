//! Operations on whole rows: gather, and the maximum over runs.

use super::direct::count;
use super::mover::Mover;
use super::operand::{Operand, advance, plan};
use super::simd::vectorised;
use crate::element::{Integer, Scalar};
use crate::layout::Region;
use crate::ops::map::Kind;
use crate::ops::map::kinds::Maximum;
use crate::shape::MAX_RANK;
use crate::{Error, Result};

/// Item `at` of a region of rank 1.
///
/// # Safety
///
/// The region holds more than `at` values of `I`.
#[inline(always)]
unsafe fn item<I: Copy>(region: &Region<()>, at: usize) -> I {
    // SAFETY: the caller vouches for the element.
    unsafe { *region.address.offset(at as isize * region.strides[0]).cast() }
}

/// The first row of a region.
fn first_row(region: &Region<()>) -> Operand {
    let mut row = Operand::of(region);
    row.strides.rotate_left(1);
    row.strides[MAX_RANK - 1] = 0;
    row
}

/// `Space::gather`, with its contract.
pub unsafe fn gather<I: Integer>(
    op: &'static str,
    target: &Region<()>,
    source: &Region<()>,
    indices: &Region<()>,
) -> Result<()> {
    let (len, rest) = (indices.extents[0], &source.extents[1..]);
    for at in 0..len {
        // SAFETY: `at` is below the number of indices.
        let index = unsafe { item::<I>(indices, at) };
        if index.to_usize().is_none_or(|index| index >= source.extents[0]) {
            let index = index.to_i128().expect("an integer element has at most 64 bits");
            return Err(Error::Index { op, index, axis: 0, shape: source.extents.into() });
        }
    }
    let (to, from) = (first_row(target), first_row(source));
    if len == 0 || count(rest) * to.size == 0 {
        return Ok(());
    }
    let (to_pitch, from_pitch) = (target.strides[0], source.strides[0]);
    // SAFETY: every index is checked, so both are rows of their regions, which do not overlap.
    unsafe {
        macro_rules! each_row {
            (|$to:ident, $from:ident| $copy:expr) => {
                for at in 0..len {
                    let index = item::<I>(indices, at).cast::<u64>() as isize;
                    let $to = to.address.offset(at as isize * to_pitch);
                    let $from = from.address.offset(index * from_pitch);
                    $copy;
                }
            };
        }
        match (to.is_packed(0, rest) && from.is_packed(0, rest)).then(|| count(rest) * to.size) {
            Some(4) => each_row!(|to, from| to.copy_from_nonoverlapping(from, 4)),
            Some(8) => each_row!(|to, from| to.copy_from_nonoverlapping(from, 8)),
            Some(bytes) => each_row!(|to, from| to.copy_from_nonoverlapping(from, bytes)),
            None => {
                let mover = Mover::new(to.size, rest, to.strides, from.strides);
                each_row!(|to, from| mover.run(to, from));
            }
        }
    }
    Ok(())
}

/// `Space::max_runs`, with its contract.
pub unsafe fn max_runs<T: Scalar, I: Integer>(
    target: &mut dyn FnMut(usize) -> Result<Region<()>>,
    values: &Region<()>,
    ids: &Region<()>,
) -> Result<()> {
    // SAFETY: it is called only with rows below the number of ids.
    let starts = |row| row == 0 || unsafe { item::<I>(ids, row) != item(ids, row - 1) };
    let target = target((0..ids.extents[0]).filter(|&row| starts(row)).count())?;
    if values.count() == 0 {
        return Ok(());
    }
    let mut sides = [first_row(values), first_row(&target)];
    let extents = plan::<2>(&values.extents[1..], &mut sides, &mut []);
    let (&len, outer) = extents.split_last().unwrap_or((&1, &[]));
    let mut index = [0; MAX_RANK];
    for _ in 0..count(outer) {
        let index = &mut index[..outer.len()];
        let sheet = |side: &Operand, pitch| (side.at(index), pitch, side.strides[outer.len()]);
        let (from, to) = (sheet(&sides[0], values.strides[0]), sheet(&sides[1], target.strides[0]));
        // SAFETY: the sheets are parts of the values and of the target, which has a row for each run.
        unsafe { max_sheet::<T, I>(to, from, len, ids) };
        advance(index, outer);
    }
    Ok(())
}

/// A matrix: its first element, and the bytes between its rows and between its columns.
type Sheet = (*mut u8, isize, isize);

vectorised! {
    /// `max_runs` for a matrix of `len` columns.
    unsafe fn max_sheet<T: Scalar, I: Integer>(to: Sheet, from: Sheet, len: usize, ids: &Region<()>) {
        let mut out = to.0.cast::<T>().wrapping_byte_offset(to.1.wrapping_neg());
        for row in 0..ids.extents[0] {
            // SAFETY: there is an id for each row of `from`, and a row of `to` for each run, which
            // the run's first row initialises.
            unsafe {
                let starts = row == 0 || item::<I>(ids, row) != item(ids, row - 1);
                out = out.wrapping_byte_offset(isize::from(starts) * to.1);
                let values = from.0.offset(row as isize * from.1).cast::<T>();
                // A run's first row meets itself, so that runs of any length take no branch.
                let (old, step) = core::hint::select_unpredictable(starts, (values, from.2), (out, to.2));
                if len >= 16 && [to.2, from.2] == [size_of::<T>() as isize; 2] {
                    for at in 0..len {
                        let value = *values.add(at);
                        let max = if starts { value } else { Maximum::of(*out.add(at), value) };
                        out.add(at).write(max);
                    }
                    continue;
                }
                for at in 0..len as isize {
                    let (old, value) = (*old.byte_offset(at * step), *values.byte_offset(at * from.2));
                    out.byte_offset(at * to.2).write(Maximum::of(old, value));
                }
            }
        }
    }
}
