//! Whole powers.

use num_traits::Float;

use super::Real;

/// `x` to the power of `n`. Errors grow with each product, so beyond 4 this calls the maths library.
#[inline(always)]
pub fn powi<T: Real>(x: T, n: i32) -> T {
    if !(0..=4).contains(&n) {
        return T::constant(Float::powf(x.into(), f64::from(n)));
    }
    let factor = |is_needed: bool, value: T| if is_needed { value } else { T::one() };
    factor(n >= 2, x * x) * factor(n == 4, x * x) * factor(n % 2 == 1, x)
}
