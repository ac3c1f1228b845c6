//! The functions that the host computes in one way and a GPU in another.

use super::Real;
pub use super::exp::{portable_exp as exp, portable_silu as silu};
pub use super::extremes::{maximum, minimum};

macro_rules! from_the_library {
    ($($name:ident($($argument:ident),*))*) => {$(
        #[inline(always)]
        pub fn $name<T: Real>($($argument: T),*) -> T {
            T::$name($($argument),*)
        }
    )*};
}

from_the_library! {
    sqrt(x) floor(x) ceil(x) trunc(x) round(x) mul_add(x, factor, addend)
    hypot(a, b) powf(x, exponent) asin(x) acos(x) atan(x) atan2(y, x)
}

/// `a * b + c`. It is not fused, so that processors with no such instruction give the same bits.
#[inline(always)]
pub fn product_plus<T: Real>(a: T, b: T, c: T) -> T {
    a * b + c
}

/// `a / b`, for a finite `a` and a `b` from 1 to 2^100. On a GPU a zero may lose its sign.
#[inline(always)]
pub fn tame_quotient<T: Real>(a: T, b: T) -> T {
    a / b
}

#[inline(always)]
pub fn rsqrt<T: Real>(x: T) -> T {
    T::one() / x.sqrt()
}

/// The nearest integer, and of two the even one.
#[inline(always)]
pub fn round_ties_even<T: Real>(x: T) -> T {
    // From here on, floats are one apart.
    let whole = T::epsilon().recip();
    if x.abs() < whole { ((x.abs() + whole) - whole).copysign(x) } else { x }
}

#[inline(always)]
pub fn remainder<T: Real>(a: T, b: T) -> T {
    a % b
}

/// `x` to the power of any `n`.
#[inline(always)]
pub fn whole_power<T: Real>(x: T, n: i32) -> T {
    T::constant(powf(x.into(), f64::from(n)))
}
