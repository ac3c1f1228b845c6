//! The lesser and the greater of two floats. NaN wins, and `-0.0` is less than `0.0`.

use super::Real;

#[inline(always)]
pub fn minimum<T: Real>(a: T, b: T) -> T {
    if (a < b) | a.is_nan() | (a == b) & a.is_sign_negative() { a } else { b }
}

#[inline(always)]
pub fn maximum<T: Real>(a: T, b: T) -> T {
    if (a > b) | a.is_nan() | (a == b) & b.is_sign_negative() { a } else { b }
}
