//! Rounding to even, and division that rounds down.

use super::Real;

/// The nearest integer, and of two the even one.
#[inline(always)]
pub fn round_ties_even<T: Real>(x: T) -> T {
    // From here on, floats are one apart.
    let whole = T::epsilon().recip();
    if x.abs() < whole { ((x.abs() + whole) - whole).copysign(x) } else { x }
}

/// The floor of the exact quotient. Unlike the other functions, it calls the maths library.
#[inline]
pub fn div_floor<T: Real>(a: T, b: T) -> T {
    let (quotient, floor) = (a / b, (a / b).floor());
    // A quotient that was rounded up to a whole number leaves a remainder of the wrong sign.
    let is_over = quotient == floor
        && floor.abs() <= T::constant(2.0) / T::epsilon()
        && (-floor).mul_add(b, a) * b.signum() < T::zero();
    if is_over { floor - T::one() } else { floor }
}

/// The remainder of [`div_floor`], which has the sign of `b`. It calls the maths library too.
#[inline]
pub fn rem_floor<T: Real>(a: T, b: T) -> T {
    let rest = a % b;
    (if rest * b.signum() < T::zero() { rest + b } else { rest }).copysign(b)
}
