//! The GPU's float instructions, by their names in PTX.

use core::arch::asm;

macro_rules! instructions {
    ($($(#[$gate:meta])? $name:ident($($argument:ident),*): $ty:ident in $class:ident = $text:literal;)*) => {$(
        $(#[$gate])?
        #[inline(always)]
        pub fn $name($($argument: $ty),*) -> $ty {
            let result;
            // SAFETY: the instruction only reads and writes these registers.
            unsafe {
                asm!(
                    concat!($text, " {}", $(", {", stringify!($argument), "}",)* ";"),
                    out($class) result, $($argument = in($class) $argument,)*
                    options(pure, nomem, nostack),
                );
            }
            result
        }
    )*};
}

instructions! {
    ex2_ftz(x): f32 in reg32 = "ex2.approx.ftz.f32";
    lg2_ftz(x): f32 in reg32 = "lg2.approx.ftz.f32";
    rcp_ftz(x): f32 in reg32 = "rcp.approx.ftz.f32";
    sqrt_ftz(x): f32 in reg32 = "sqrt.approx.ftz.f32";
    rsqrt_ftz(x): f32 in reg32 = "rsqrt.approx.ftz.f32";
    sin_ftz(x): f32 in reg32 = "sin.approx.ftz.f32";
    cos_ftz(x): f32 in reg32 = "cos.approx.ftz.f32";
    rsqrt_f32(x): f32 in reg32 = "rsqrt.approx.f32";
    rsqrt_f64(x): f64 in reg64 = "rsqrt.approx.f64";
    cvt_sat(x): f32 in reg32 = "cvt.sat.f32.f32";
    fma_rm(a, b, c): f32 in reg32 = "fma.rm.f32";
    #[cfg(target_feature = "sm_80")] tanh(x): f32 in reg32 = "tanh.approx.f32";
    #[cfg(target_feature = "sm_80")] min_nan(a, b): f32 in reg32 = "min.NaN.f32";
    #[cfg(target_feature = "sm_80")] max_nan(a, b): f32 in reg32 = "max.NaN.f32";
}

// The PTX of older GPUs lacks these three.
#[cfg(not(target_feature = "sm_80"))]
pub use crate::element::math::{
    extremes::{maximum as max_nan, minimum as min_nan},
    tanh,
};
