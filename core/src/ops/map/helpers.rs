//! What the host's bodies in the table are written with, beside the float functions.

use core::cmp::Ordering;

use num_traits::One;

use crate::Scalar;
use crate::element::{Whole, math};

/// The one divisor by which a division can overflow.
#[inline(always)]
pub fn is_minus_one<T: Whole>(value: T) -> bool {
    value < T::zero() && value == !T::zero()
}

/// The count of a shift, unless it is negative or moves every bit out.
#[inline(always)]
pub fn shift_count<T: Whole>(count: T) -> Option<usize> {
    let is_short = count >= T::zero() && count < (8 * size_of::<T>() as u8).cast();
    is_short.then_some(count.cast::<u8>().into())
}

/// Whether a remainder shows that its quotient was rounded up.
#[inline(always)]
pub fn differ_in_sign<T: Whole>(remainder: T, divisor: T) -> bool {
    !remainder.is_zero() && (remainder < T::zero()) != (divisor < T::zero())
}

#[inline]
pub fn wrapping_power<T: Whole>(mut base: T, exponent: T) -> T {
    // The powers of 1 and -1 depend on the lowest bit alone, which a negative exponent has too.
    if exponent < T::zero() && !base.is_one() && !is_minus_one(base) {
        return T::zero();
    }
    let (mut power, mut bits) = (T::one(), exponent.cast::<u64>());
    while bits != 0 {
        power = if bits & 1 == 1 { power.wrapping_mul(&base) } else { power };
        (base, bits) = (base.wrapping_mul(&base), bits >> 1);
    }
    power
}

/// A float to the power of `n`.
#[inline(always)]
pub fn powi<T: Scalar>(x: T, n: i32) -> T {
    if size_of::<T>() == 8 {
        math::powi::<f64>(x.cast(), n).cast()
    } else {
        math::powi::<f32>(x.cast(), n).cast()
    }
}

/// The neighbour of the float `from`.
#[inline(always)]
pub fn next_after<T: Scalar>(from: T, toward: T) -> T {
    let Some(order) = from.partial_cmp(&toward) else { return f32::NAN.cast() };
    // The two zeros have a key each, so a step starts at the one that is nearer to `toward`.
    let zero = if order.is_lt() { 0.0f32 } else { -0.0 };
    let key = T::to_order_key::<true>(if from == T::default() { zero.cast() } else { from });
    match order {
        Ordering::Less => T::from_order_key::<true>(key + One::one()),
        Ordering::Equal => toward,
        Ordering::Greater => T::from_order_key::<true>(key - One::one()),
    }
}
