//! The exact remainder. The compiler's `%` for a GPU is `a - trunc(a / b) b`, which rounds.

use super::{mul_add, trunc};
use crate::element::Real;

/// Long division, in digits so short that a float holds each, and each step is exact.
#[inline]
pub fn remainder<T: Real>(a: T, b: T) -> T {
    let (mut rest, divisor, base) = (a.abs(), b.abs(), T::epsilon().recip());
    if rest < divisor {
        return a;
    }
    if !(rest.is_finite() && divisor > T::zero()) {
        return T::nan();
    }
    let mut step = divisor;
    while step * base <= rest {
        step = step * base;
    }
    loop {
        // The quotient may have been rounded up to the next whole number.
        let left = mul_add(-trunc(rest / step), step, rest);
        rest = if left < T::zero() { left + step } else { left };
        if step == divisor {
            return rest.copysign(a);
        }
        step = step * T::epsilon();
    }
}
