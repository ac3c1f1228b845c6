//! Whole powers.

use super::{Real, whole_power};

/// `x` to the power of `n`. Errors grow with each product, so only up to 4 does this multiply.
#[inline(always)]
pub fn powi<T: Real>(x: T, n: i32) -> T {
    if !(0..=4).contains(&n) {
        return whole_power(x, n);
    }
    let factor = |is_needed: bool, value: T| if is_needed { value } else { T::one() };
    factor(n >= 2, x * x) * factor(n == 4, x * x) * factor(n % 2 == 1, x)
}
