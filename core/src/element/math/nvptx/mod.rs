//! The functions of `host.rs` on a GPU, which has no maths library.

mod exp;
mod hypot;
pub mod instructions;
mod inverse;
mod power;
mod remainder;

pub use hypot::hypot;
pub use inverse::{acos, asin, atan, atan2};
pub use power::{powf, whole_power};
pub use remainder::remainder;

use super::exp::{portable_exp, portable_silu};
use super::{Real, extremes};

/// Makes a generic function of one for `f32` and one for `f64`. The conversions fold away.
macro_rules! by_width {
    ($($name:ident($($argument:ident),*) = $single:expr, $double:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<T: Real>($($argument: T),*) -> T {
            T::constant(match size_of::<T>() {
                4 => $single($($argument.into() as f32),*).into(),
                _ => $double($($argument.into()),*),
            })
        }
    )*};
}

by_width! {
    sqrt(x) = core::f32::math::sqrt, core::f64::math::sqrt;
    floor(x) = core::f32::math::floor, core::f64::math::floor;
    ceil(x) = core::f32::math::ceil, core::f64::math::ceil;
    trunc(x) = core::f32::math::trunc, core::f64::math::trunc;
    round_ties_even(x) = core::f32::math::round_ties_even, core::f64::math::round_ties_even;
    mul_add(x, factor, addend) = core::f32::math::mul_add, core::f64::math::mul_add;
    rsqrt(x) = instructions::rsqrt_f32, instructions::rsqrt_f64;
    minimum(a, b) = instructions::min_nan, extremes::minimum::<f64>;
    maximum(a, b) = instructions::max_nan, extremes::maximum::<f64>;
    exp(x) = exp::exp, portable_exp::<f64>;
    silu(x) = exp::silu, portable_silu::<f64>;
    tame_quotient(a, b) = refined_quotient, core::ops::Div::div;
}

pub use mul_add as product_plus;

/// A division with no slow path, and so with no branch. It is off by little more than its rounding.
#[inline(always)]
fn refined_quotient(a: f32, b: f32) -> f32 {
    let inverse = instructions::rcp_ftz(b);
    let first = a * inverse;
    mul_add(mul_add(-first, b, a), inverse, first)
}

/// The nearest integer, and of two the one farther from zero.
#[inline(always)]
pub fn round<T: Real>(x: T) -> T {
    // A whole half would carry the float just below a half up to 1.
    let nearly_half = T::constant(0.5) - T::epsilon() * T::constant(0.25);
    trunc(x + nearly_half.copysign(x))
}
