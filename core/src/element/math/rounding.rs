//! Division that rounds down.

use super::{Real, floor, mul_add, remainder};

/// The floor of the exact quotient. Unlike the other functions, it calls the host's maths library.
#[inline]
pub fn div_floor<T: Real>(a: T, b: T) -> T {
    let (quotient, floor) = (a / b, floor(a / b));
    // A quotient that was rounded up to a whole number leaves a remainder of the wrong sign.
    let is_over = quotient == floor
        && floor.abs() <= T::constant(2.0) / T::epsilon()
        && mul_add(-floor, b, a) * b.signum() < T::zero();
    if is_over { floor - T::one() } else { floor }
}

/// The remainder of [`div_floor`], which has the sign of `b`. It calls that library too.
#[inline]
pub fn rem_floor<T: Real>(a: T, b: T) -> T {
    let rest = remainder(a, b);
    (if rest * b.signum() < T::zero() { rest + b } else { rest }).copysign(b)
}
