//! The host's code for each [`Algorithm`](crate::program::Algorithm). It runs on one thread.
//!
//! Each function is a [`HostLoop`](crate::program::HostLoop), with that type's contract.

pub mod compress;
#[cfg(feature = "alloc")]
pub mod histogram;
pub mod scan;
#[cfg(feature = "alloc")]
pub mod scatter;
pub mod search;
pub mod segments;
#[cfg(feature = "alloc")]
pub mod sort;
pub mod take;

use crate::layout::{Offsets, Region};
use crate::program::Request;
use crate::{Integer, Result, Scalar};

/// # Safety
///
/// The region holds packed, initialised `T`, which nothing writes while it is borrowed.
unsafe fn slice<T>(region: &Region<()>) -> &[T] {
    match region.count() {
        0 => &[],
        // SAFETY: the caller's promise.
        len => unsafe { core::slice::from_raw_parts(region.address.cast(), len) },
    }
}

/// # Safety
///
/// The region has room for packed `T`, and nothing else touches it while it is borrowed.
#[expect(clippy::mut_from_ref, reason = "a region stands for a pointer")]
unsafe fn room<T>(region: &Region<()>) -> &mut [core::mem::MaybeUninit<T>] {
    match region.count() {
        0 => &mut [],
        // SAFETY: the caller's promise.
        len => unsafe { core::slice::from_raw_parts_mut(region.address.cast(), len) },
    }
}

/// The elements of a region, in row-major order.
///
/// # Safety
///
/// The region holds initialised `T`, which nothing writes while it is borrowed.
unsafe fn elements<T: Copy>(region: &Region<()>) -> impl Iterator<Item = T> + Clone {
    // SAFETY: each offset is that of an element.
    Offsets::new(&region.geometry()).map(|offset| unsafe { *region.address.offset(offset).cast() })
}

/// The error for a bad index of a request.
fn bad_index<I: Integer>(request: &Request<'_, ()>, index: I) -> crate::Error {
    let bounds = request.bounds.expect("a request with indices has bounds");
    bounds.error(index.to_i128().expect("an index has at most 64 bits"))
}

/// Fails on the first of a request's indices that is not in `0..limit`.
///
/// # Safety
///
/// The request's last source holds `I`.
unsafe fn check_indices<I: Integer>(request: &Request<'_, ()>, limit: usize) -> Result<()> {
    let indices = request.sources.last().expect("it has indices");
    let mut stored = indices.geometry();
    for (extent, _) in stored.extents.iter_mut().zip(indices.strides).filter(|it| it.1 == 0) {
        *extent = (*extent).min(1);
    }
    let mut offsets = Offsets::new(&stored);
    // A negative index becomes one of 2^63 or more.
    let is_bad = |index: &I| index.cast::<u64>() >= limit as u64;
    while let Some((first, len, step)) = offsets.next_run() {
        // SAFETY: these are elements of the indices.
        let index =
            |at: usize| unsafe { *indices.address.offset(first + at as isize * step).cast::<I>() };
        if (0..len).fold(false, |any, at| any | is_bad(&index(at))) {
            return Err(bad_index(request, (0..len).map(index).find(is_bad).expect("one is bad")));
        }
    }
    Ok(())
}

/// An integer that rises along a sort. NaN has the greatest, and both zeros have the same.
#[inline(always)]
fn sort_key<T: Scalar, const DESCENDING: bool>(value: T) -> T::OrderKey {
    if DESCENDING { !T::to_order_rank::<false>(value) } else { T::to_order_rank::<true>(value) }
}
