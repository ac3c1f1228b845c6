//! Writing at indices.

use alloc::vec::Vec;

use super::take::Pairing;
use super::{check_indices, elements};
use crate::host::direct::count;
use crate::host::operand::{advance, plan};
use crate::host::simd::vectorised;
use crate::layout::{Geometry, Offsets, Region};
use crate::ops::map::Kind;
use crate::ops::map::kinds::Add;
use crate::program::{Algorithm, Lookup, Request};
use crate::{DType, Integer, MAX_RANK, Number, Result, Scalar, heap};

/// Checks the indices, and gives the lookup unless there is nothing to write.
///
/// # Safety
///
/// The request is a scatter whose indices hold `I`.
unsafe fn checked<I: Integer>(request: &Request<'_, ()>) -> Result<Option<Lookup>> {
    let Algorithm::Scatter { lookup, .. } = request.algorithm else { unreachable!() };
    // SAFETY: the caller's promise.
    unsafe { check_indices::<I>(request, request.targets[0].extents[lookup.axis]) }?;
    Ok((request.sources[0].count() != 0).then_some(lookup))
}

vectorised! {
    /// Sets each of `to` to the function `K` of it and a value.
    fn combine_line<K: Kind, T: Scalar, U: Scalar>(to: &mut [U], values: &[T]) {
        for (to, value) in to.iter_mut().zip(values) {
            *to = K::of(*to, value.cast()).cast();
        }
    }
}

/// Sets each indexed `U` to the function `K` of it and its value, a `T`, in the values' order.
///
/// # Safety
///
/// The indices are `I` and in range, the values are not empty, and the target is borrowed.
unsafe fn combine<K: Kind, T: Scalar, U: Scalar, I: Integer>(pairing: &Pairing<'_>) {
    let (rest, mut sides) = pairing.part();
    let origins = sides.map(|side| side.address);
    let extents = plan::<2>(rest, &mut sides, &mut []);
    let (&len, outer) = extents.split_last().unwrap_or((&1, &[]));
    let steps = sides.map(|side| side.strides[outer.len()]);
    let is_packed = len >= 8 && steps == [size_of::<T>() as isize, size_of::<U>() as isize];
    // SAFETY: the caller's promise. Each address is that of an element of the two parts.
    unsafe {
        let one = |value: *mut u8, to: *mut u8| {
            *to.cast::<U>() = K::of(*to.cast::<U>(), (*value.cast::<T>()).cast()).cast();
        };
        if count(rest) == 1 {
            return pairing.for_each::<I>(one);
        }
        pairing.for_each::<I>(|values, target| {
            let mut place = [0; MAX_RANK];
            for _ in 0..count(outer) {
                let place = &mut place[..outer.len()];
                let moved =
                    |side: usize| sides[side].at(place).addr().wrapping_sub(origins[side].addr());
                let (from, to) = (values.wrapping_add(moved(0)), target.wrapping_add(moved(1)));
                if is_packed {
                    let to = core::slice::from_raw_parts_mut(to.cast(), len);
                    combine_line::<K, T, U>(to, core::slice::from_raw_parts(from.cast(), len));
                } else {
                    (0..len as isize)
                        .for_each(|at| one(from.offset(at * steps[0]), to.offset(at * steps[1])));
                }
                advance(place, outer);
            }
        });
    }
}

pub unsafe fn replace<I: Integer>(request: &Request<'_, ()>) -> Result<()> {
    let ([values, indices], [target]) = (request.sources, request.targets) else { unreachable!() };
    // SAFETY: the indices hold `I`, and are checked before they are used.
    unsafe {
        if let Some(lookup) = checked::<I>(request)? {
            Pairing::new(lookup, target, indices, values).copy::<I, true>();
        }
    }
    Ok(())
}

pub unsafe fn pick<K: Kind, T: Scalar, I: Integer>(request: &Request<'_, ()>) -> Result<()> {
    let ([values, indices], [target]) = (request.sources, request.targets) else { unreachable!() };
    // SAFETY: the indices hold `I` and are checked before they are used, and the others hold `T`.
    unsafe {
        if let Some(lookup) = checked::<I>(request)? {
            combine::<K, T, T, I>(&Pairing::new(lookup, target, indices, values));
        }
    }
    Ok(())
}

/// Narrow floats are added up as `f64`, since in their own type a sum stops growing.
pub unsafe fn add<T: Number, I: Integer>(request: &Request<'_, ()>) -> Result<()> {
    let ([values, indices], [target]) = (request.sources, request.targets) else { unreachable!() };
    // SAFETY: the indices hold `I` and are checked before they are used, and the others hold `T`.
    // The sums are a packed `f64` for each element of the target.
    unsafe {
        if const { !T::DTYPE.is_float() || size_of::<T>() == 8 } {
            return pick::<Add, T, I>(request);
        }
        let Some(lookup) = checked::<I>(request)? else { return Ok(()) };
        if values.count() < target.count() / 16 {
            return add_few::<T, I>(request.op, &Pairing::new(lookup, target, indices, values));
        }
        let mut sums = heap::collect(request.op, elements::<T>(target).map(T::cast::<f64>))?;
        let strides = Geometry::row_major(target.extents, size_of::<f64>() as isize).strides;
        let wide =
            Region { address: sums.as_mut_ptr().cast(), dtype: DType::F64, strides, ..*target };
        combine::<Add, T, f64, I>(&Pairing::new(lookup, &wide, indices, values));
        for (offset, sum) in Offsets::new(&target.geometry()).zip(sums) {
            // A signalling NaN that no index names would not survive the round trip.
            let place = target.address.offset(offset).cast::<T>();
            let is_same = sum.to_bits() == (*place).cast::<f64>().to_bits();
            *place = if is_same { *place } else { sum.cast() };
        }
    }
    Ok(())
}

/// The same in time that does not grow with the target: it brings the values of each place together.
///
/// # Safety
///
/// As for [`combine`], and the target holds `T` too.
unsafe fn add_few<T: Scalar, I: Integer>(op: &'static str, pairing: &Pairing<'_>) -> Result<()> {
    let mut parts: Vec<(*mut u8, usize, *mut u8)> = heap::with_capacity(op, pairing.parts())?;
    // SAFETY: the caller's promise.
    unsafe { pairing.for_each::<I>(|values, target| parts.push((target, parts.len(), values))) };
    parts.sort_unstable();
    let (rest, sides) = pairing.part();
    let extents = crate::Extents::from_fn(rest.len(), |axis| rest[axis]);
    let [from, to] = sides.map(|side| Offsets::new(&Geometry::new(extents, side.strides)));
    for same in parts.chunk_by(|a, b| a.0 == b.0) {
        for (from, to) in from.clone().zip(to.clone()) {
            // SAFETY: these are the offsets of one element in each part.
            unsafe {
                let place = same[0].0.offset(to).cast::<T>();
                let values =
                    same.iter().map(|part| (*part.2.offset(from).cast::<T>()).cast::<f64>());
                *place = values.fold((*place).cast::<f64>(), |sum, value| sum + value).cast();
            }
        }
    }
    Ok(())
}
