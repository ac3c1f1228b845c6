//! The hyperbolic functions and their inverses.

use core::f64::consts::LN_2;

use super::exp::{Exponential, dominant, limit};
use super::{Real, ln_1p, sqrt, tame_quotient};

/// The hyperbolic sine.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn sinh<T: Real>(x: T) -> T {
    let (power, half) = (Exponential::of(x.abs().at_most(limit())), T::constant(0.5));
    let rise = power.minus_one();
    let near = (rise + rise / (rise + T::one())) * half;
    (if x.abs() > dominant() { power.times(half) } else { near }).copysign(x)
}

/// The hyperbolic cosine.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cosh<T: Real>(x: T) -> T {
    let half = Exponential::of(x.abs().at_most(limit())).times(T::constant(0.5));
    half + T::constant(0.25) / half
}

/// The hyperbolic tangent.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tanh<T: Real>(x: T) -> T {
    let two = T::constant(2.0);
    let rise = Exponential::of((two * x.abs()).at_most(dominant())).minus_one();
    tame_quotient(rise, rise + two).copysign(x)
}

/// The inverse of [`sinh`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn asinh<T: Real>(x: T) -> T {
    let (a, one) = (x.abs(), T::one());
    inverse(a, a + a * a / (one + sqrt(one + a * a))).copysign(x)
}

/// The inverse of [`cosh`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn acosh<T: Real>(x: T) -> T {
    let above = if x < T::one() { T::nan() } else { x - T::one() };
    inverse(x, above + sqrt(above * above + (above + above)))
}

/// `ln(1 + near)`, or `ln(2 x)` where that is the same and `near` may have overflowed.
#[inline(always)]
fn inverse<T: Real>(x: T, near: T) -> T {
    let is_far = x > T::constant(1e18);
    ln_1p(if is_far { x } else { near }) + T::constant(if is_far { LN_2 } else { 0.0 })
}

/// The inverse of [`tanh`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn atanh<T: Real>(x: T) -> T {
    let a = x.abs();
    (ln_1p((a + a) / (T::one() - a)) * T::constant(0.5)).copysign(x)
}
