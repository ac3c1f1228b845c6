//! The length of a vector.

use super::{mul_add, sqrt};
use crate::element::Real;

#[inline(always)]
pub fn hypot<T: Real>(a: T, b: T) -> T {
    const fn two_to(exponent: i32) -> f64 {
        f64::from_bits(((1023 + exponent) as u64) << 52)
    }
    // Beyond `edge` and its reciprocal, a square could leave the normal range.
    let (edge, step) = (T::either(two_to(40), two_to(400)), T::either(two_to(90), two_to(600)));
    let greater = if a.abs() > b.abs() || b.is_nan() { a.abs() } else { b.abs() };
    let (scale, back) = match greater {
        _ if greater > edge => (step.recip(), step),
        _ if greater < edge.recip() => (step, step.recip()),
        _ => (T::one(), T::one()),
    };
    let (a, b) = (a * scale, b * scale);
    // An infinity wins over NaN.
    if greater == T::infinity() { greater } else { sqrt(mul_add(a, a, b * b)) * back }
}
