//! The exponential of an `f32`, from the GPU's power of two.

use core::f32::consts::LOG2_E;

use super::instructions::{cvt_sat, ex2_ftz, fma_rm};
use super::{mul_add, tame_quotient};

/// `2^k ex2(x log2(e) - k)`, in eight instructions.
///
/// `k` stops where `2^k` is no longer normal. `ex2` then takes the rest, overflow and NaN too, and
/// the product rounds a subnormal result.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// `k` runs from `-REACH` to `REACH`.
    const REACH: f32 = 126.0;
    /// A sum with this is a whole number, which stands in its low bits.
    const WHOLE: f32 = (3 << 22) as f32;
    const LOG2_E_REST: f32 = (core::f64::consts::LOG2_E - LOG2_E as f64) as f32;

    // Clamping to the unit interval is a free part of the instruction before it.
    let share = cvt_sat(mul_add(x, LOG2_E / (2.0 * REACH), 0.5));
    let field = fma_rm(share, 2.0 * REACH, WHOLE + (127.0 - REACH));
    let k = field - (WHOLE + 127.0);
    let rest = mul_add(x, LOG2_E_REST, mul_add(x, LOG2_E, -k));
    ex2_ftz(rest) * f32::from_bits(field.to_bits() << 23)
}

/// `x sigmoid(x)`.
#[inline(always)]
pub fn silu(x: f32) -> f32 {
    const EXP_OF_MINUS_64: f32 = 1.603_810_9e-28;
    // Far out, `exp(x)` must not turn subnormal before `x` multiplies it.
    let (is_far, a) = (x < -64.0, x.abs().min(128.0));
    let small = exp(if is_far { 64.0 - a } else { -a });
    let near = tame_quotient(if x < 0.0 { a * small } else { a }, 1.0 + small);
    let size = if is_far { a * small * EXP_OF_MINUS_64 } else { near };
    if x < 128.0 { size.copysign(x) } else { x }
}
