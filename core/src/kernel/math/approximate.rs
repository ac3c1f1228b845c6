//! The table of approximate functions, and their bodies.

/// Gives all rows to a macro. Each is a method of `Math`.
macro_rules! approximate_rows {
    ($callback:ident) => {
        $callback! {
            /// A faster `exp`, with a relative error of at most 2⁻²² (2 + |x|). It is 0 at -∞.
            exp_approx;
            /// 2 to the power of `x`, with a relative error of at most 2⁻²¹. It is 0 at -∞.
            exp2_approx;
            /// A faster `ln`, with an error of at most 2⁻²¹ (1 + |ln x|).
            ln_approx;
            /// A faster `recip`, with a relative error of at most 2⁻²².
            recip_approx;
            /// A faster `sqrt`, with a relative error of at most 2⁻²².
            sqrt_approx;
            /// A faster `rsqrt`, with a relative error of at most 2⁻²².
            rsqrt_approx;
            /// A faster `sin`, with an error of at most 2⁻²⁰ (1 + |x|).
            sin_approx;
            /// A faster `cos`, with an error of at most 2⁻²⁰ (1 + |x|).
            cos_approx;
            /// A faster `tanh`, with a relative error of at most 2⁻¹⁰.
            tanh_approx;
            /// A faster `sigmoid`, with a relative error of at most 2⁻²¹ (2 + |x|).
            sigmoid_approx;
            /// A faster `silu`, with a relative error of at most 2⁻²¹ (2 + |x|). Below -87 it may be 0.
            silu_approx;
            /// A faster `gelu_tanh`, with an error of at most 2⁻¹⁰ |x|.
            gelu_tanh_approx;
        }
    };
}
pub(crate) use approximate_rows;

/// A body for each row: the accurate function, and what a GPU does with an `f32` in its place.
pub(super) mod bodies {
    #[cfg(target_arch = "nvptx64")]
    use core::f32::consts::{LN_2, LOG2_E};

    #[cfg(target_arch = "nvptx64")]
    use crate::element::math::instructions::*;
    use crate::element::{Body, Real, math};

    macro_rules! bodies {
        ($($name:ident: $accurate:expr, |$x:ident| $quick:expr;)*) => {$(
            #[expect(non_camel_case_types, reason = "found by the name of its row")]
            pub struct $name;

            impl Body for $name {
                #[inline(always)]
                fn float<T: Real>(x: T, _: T) -> T {
                    #[cfg(target_arch = "nvptx64")]
                    if size_of::<T>() == 4 {
                        let $x = x.into() as f32;
                        return T::constant($quick.into());
                    }
                    $accurate(x)
                }
            }
        )*};
    }

    bodies! {
        exp_approx: math::exp, |x| ex2_ftz(x * LOG2_E);
        exp2_approx: math::exp2, |x| ex2_ftz(x);
        ln_approx: math::ln, |x| lg2_ftz(x) * LN_2;
        recip_approx: T::recip, |x| rcp_ftz(x);
        sqrt_approx: math::sqrt, |x| sqrt_ftz(x);
        rsqrt_approx: math::rsqrt, |x| rsqrt_ftz(x);
        sin_approx: math::sin, |x| sin_ftz(x);
        cos_approx: math::cos, |x| cos_ftz(x);
        tanh_approx: math::tanh, |x| tanh(x);
        sigmoid_approx: math::sigmoid, |x| sigmoid(x);
        silu_approx: math::silu, |x| above_infinity(x) * sigmoid(x);
        gelu_tanh_approx: math::gelu_tanh, |x| {
            let half = 0.5 * above_infinity(x);
            let slope = math::mul_add(x * x, 0.797_884_6 * 0.044_715, 0.797_884_6);
            math::mul_add(half, tanh(x * slope), half)
        };
    }

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    fn sigmoid(x: f32) -> f32 {
        rcp_ftz(1.0 + ex2_ftz(x * -LOG2_E))
    }

    /// Keeps -∞ from making NaN of a factor 0. A NaN comes back through the other factor.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    fn above_infinity(x: f32) -> f32 {
        x.max(f32::MIN)
    }
}
