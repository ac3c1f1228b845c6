//! Stable sorts of rows, by radix where they are long, and the first few of a sort.

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use num_traits::PrimInt;

use super::{room, slice, sort_key};
use crate::host::simd::vectorised;
use crate::program::{Algorithm, Request};
use crate::{Result, Scalar, heap};

/// Comparisons are faster for a row with fewer items than this for each byte of a key.
const SHORT: usize = 24;
/// The first `k` are chosen before they are sorted if a row has this many times as many.
const SPARSE: usize = 4;
/// The candidates for those are thinned out after each piece of a row, so ties take no more memory.
const PIECE: usize = 4096;

/// The distance of a key from the least one.
#[inline(always)]
fn unsigned<K: PrimInt>(key: K) -> u64 {
    let wide = |key: K| key.to_i128().expect("a key has at most 64 bits") as u64;
    wide(key).wrapping_sub(wide(K::min_value()))
}

#[inline(always)]
fn digit<K: PrimInt>(key: K, at: usize) -> usize {
    usize::from((unsigned(key) >> (8 * at)) as u8)
}

/// Sorts `items` stably. `spare` is as long, and the two may change places.
fn by_radix<E: Copy, K: PrimInt>(items: &mut Vec<E>, spare: &mut Vec<E>, key: impl Fn(E) -> K) {
    let mut counts = [[0u32; 256]; 8];
    let counts = &mut counts[..size_of::<K>()];
    for &item in &*items {
        let key = key(item);
        counts.iter_mut().enumerate().for_each(|(at, counts)| counts[digit(key, at)] += 1);
    }
    for (at, places) in counts.iter_mut().enumerate() {
        if places[digit(key(items[0]), at)] as usize == items.len() {
            continue;
        }
        places.iter_mut().fold(0, |start, count| start + core::mem::replace(count, start));
        let to = &mut spare[..];
        for &item in &*items {
            let place = &mut places[digit(key(item), at)];
            to[*place as usize] = item;
            *place += 1;
        }
        core::mem::swap(items, spare);
    }
}

vectorised! {
    /// The least key at each place of the groups of `least.len()` items.
    fn least_keys<T: Scalar, const DESCENDING: bool>(row: &[T], least: &mut [T::OrderKey]) {
        least.fill(num_traits::Bounded::max_value());
        for group in row.chunks(least.len()) {
            for (least, &item) in least.iter_mut().zip(group) {
                *least = sort_key::<T, DESCENDING>(item).min(*least);
            }
        }
    }
}

vectorised! {
    /// Adds each key that is at most `bound`, with its position counted from `first`.
    fn keys_up_to<T: Scalar, const DESCENDING: bool>(row: &[T], first: u32, bound: T::OrderKey, pairs: &mut Vec<(T::OrderKey, u32)>) {
        for (number, group) in row.chunks(32).enumerate() {
            let mut chosen = 0u32;
            for (at, &item) in group.iter().enumerate() {
                chosen |= u32::from(sort_key::<T, DESCENDING>(item) <= bound) << at;
            }
            while chosen != 0 {
                let at = chosen.trailing_zeros();
                pairs.push((sort_key::<T, DESCENDING>(group[at as usize]), first + 32 * number as u32 + at));
                chosen &= chosen - 1;
            }
        }
    }
}

type Room<'a, T> = &'a mut [MaybeUninit<T>];

/// Sorts whole rows of values, with no positions.
fn values<T: Scalar, const DESCENDING: bool>(
    op: &'static str,
    rows: &[T],
    len: usize,
    to: Room<T>,
) -> Result<()> {
    let (mut items, mut spare) = (heap::copied(op, &rows[..len])?, heap::copied(op, &rows[..len])?);
    for (row, to) in rows.chunks_exact(len).zip(to.chunks_exact_mut(len)) {
        items.copy_from_slice(row);
        by_radix(&mut items, &mut spare, sort_key::<T, DESCENDING>);
        to.write_copy_of_slice(&items);
    }
    Ok(())
}

/// Gives `write` the number of each row, the row, and the first `k` of its keys with their positions.
fn ranked<T: Scalar, const DESCENDING: bool>(
    op: &'static str,
    rows: &[T],
    [len, k]: [usize; 2],
    mut write: impl FnMut(usize, &[T], &[(T::OrderKey, u32)]),
) -> Result<()> {
    let (is_sparse, is_short) = (k <= len / SPARSE, len < SHORT * size_of::<T>());
    let zero = sort_key::<T, DESCENDING>(T::default());
    let mut pairs = heap::with_capacity(op, if is_sparse { len.min(2 * k + PIECE) } else { len })?;
    let mut spare =
        heap::collect(op, core::iter::repeat_n((zero, 0), if is_sparse { 0 } else { len }))?;
    let groups = if is_sparse { (2 * k).next_multiple_of(32).min(len) } else { 0 };
    let mut least = heap::collect(op, core::iter::repeat_n(zero, groups))?;
    for (number, row) in rows.chunks_exact(len).enumerate() {
        pairs.clear();
        if is_sparse {
            // Each of these keys belongs to another item, so `k` items are at most the `k`th of them.
            least_keys::<T, DESCENDING>(row, &mut least);
            let mut bound = *least.select_nth_unstable(k - 1).1;
            for (first, piece) in (0..len).step_by(PIECE).zip(row.chunks(PIECE)) {
                keys_up_to::<T, DESCENDING>(piece, first as u32, bound, &mut pairs);
                if pairs.len() > 2 * k {
                    bound = pairs.select_nth_unstable(k - 1).1.0;
                    pairs.truncate(k);
                }
            }
        } else {
            pairs.extend(
                row.iter()
                    .enumerate()
                    .map(|(at, &item)| (sort_key::<T, DESCENDING>(item), at as u32)),
            );
        }
        if is_sparse || is_short {
            pairs.sort_unstable_by_key(|&(key, at)| {
                u128::from(unsigned(key)) << 32 | u128::from(at)
            });
        } else {
            by_radix(&mut pairs, &mut spare, |pair| pair.0);
        }
        write(number, row, &pairs[..k]);
    }
    Ok(())
}

unsafe fn directed<T: Scalar, const DESCENDING: bool>(request: &Request<'_, ()>) -> Result<()> {
    let Algorithm::Sort { values: has_values, positions, .. } = request.algorithm else {
        unreachable!()
    };
    let (source, targets) = (&request.sources[0], request.targets);
    let (len, k) = (source.extents[1], targets[0].extents[1]);
    // SAFETY: all are packed, and hold `T` but for the positions, which are the last target.
    let (rows, mut to_values, mut to_positions) = unsafe {
        let last = &targets[targets.len() - 1];
        (
            slice::<T>(source),
            has_values.then(|| room::<T>(&targets[0])),
            positions.then(|| room::<i64>(last)),
        )
    };
    if let Some(to) =
        to_values.as_deref_mut().filter(|_| !positions && k == len && len >= SHORT * size_of::<T>())
    {
        return values::<T, DESCENDING>(request.op, rows, len, to);
    }
    ranked::<T, DESCENDING>(request.op, rows, [len, k], |number, row, pairs| {
        if let Some(to) = &mut to_values {
            to[number * k..]
                .iter_mut()
                .zip(pairs)
                .for_each(|(to, pair)| _ = to.write(row[pair.1 as usize]));
        }
        if let Some(to) = &mut to_positions {
            to[number * k..]
                .iter_mut()
                .zip(pairs)
                .for_each(|(to, pair)| _ = to.write(pair.1.into()));
        }
    })
}

pub unsafe fn run<T: Scalar>(request: &Request<'_, ()>) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match request.algorithm {
            Algorithm::Sort { is_descending: true, .. } => directed::<T, true>(request),
            _ => directed::<T, false>(request),
        }
    }
}
