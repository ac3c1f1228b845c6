//! Functions of one value, written without calls or branches so that a loop over them vectorises.
//!
//! `half` picks an instruction for each value at run time, `as` from a float to an integer is
//! compiled one lane at a time, and `exp` is a library call.

use half::{bf16, f16};

/// A 16-bit float. The results are those of `to_f32` and `from_f32` in `half`.
pub trait Half {
    fn widen(self) -> f32;
    fn nearest(value: f32) -> Self;
}

const INFINITY: u32 = f32::INFINITY.to_bits();
/// What turns the exponent field of an `f16` into that of an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
/// The least normal `f16`, as the bits of an `f32`.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

impl Half for f16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        let bits = self.to_bits() as u32;
        let shifted = (bits & 0x7fff) << 13;
        // A subnormal is given a leading one, which the subtraction takes away again.
        let small = f32::from_bits(shifted + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
        let large = shifted + if shifted >= 0x7c00 << 13 { 2 * REBIAS } else { REBIAS };
        let magnitude = if shifted < 1 << 23 { small.to_bits() } else { large };
        f32::from_bits(magnitude | (bits & 0x8000) << 16)
    }

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        let bits = value.to_bits() & 0x7fff_ffff;
        // The last place of 0.5 is the least subnormal `f16`, so the addition does the rounding.
        let small = (f32::from_bits(bits) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        let rounded = (bits + 0xfff + (bits >> 13 & 1)).wrapping_sub(REBIAS) >> 13;
        let large = if rounded > 0x7c00 { 0x7c00 } else { rounded };
        let number = if bits < LEAST_NORMAL { small } else { large };
        let magnitude = if bits > INFINITY { 0x7e00 | bits >> 13 & 0x3ff } else { number };
        Self::from_bits((magnitude | value.to_bits() >> 16 & 0x8000) as u16)
    }
}

impl Half for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits((self.to_bits() as u32) << 16)
    }

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
        Self::from_bits(((if value.is_nan() { bits | 1 << 22 } else { rounded }) >> 16) as u16)
    }
}

/// `$value as Self`, from a float to an integer.
macro_rules! saturate {
    ($value:ident) => {
        if size_of::<Self>() < 4 {
            let value = if $value.is_nan() { 0.0 } else { $value };
            let value = if value > Self::MIN as _ { value } else { Self::MIN as _ };
            let value = if value < Self::MAX as _ { value } else { Self::MAX as _ };
            // SAFETY: the value is no NaN, and lies in the range of a type that `i32` holds.
            unsafe { value.to_int_unchecked::<i32>() as Self }
        } else {
            $value as Self
        }
    };
}
pub(super) use saturate;

/// `e` to the power of `x`, at most one unit in the last place from the rounded exact value.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// Adding this rounds to an integer, and leaves that integer in the low bits.
    const ROUND: f32 = (3 << 22) as f32;
    /// The leading 9 bits of ln 2, whose product with an exponent is exact, and the rest.
    const LN_2: [f32; 2] = [355.0 / 512.0, (core::f64::consts::LN_2 - 355.0 / 512.0) as f32];

    // Past these bounds the result is zero or infinite. A NaN passes through.
    let x = if x < -104.0 { -104.0 } else { x };
    let x = if x > 89.0 { 89.0 } else { x };
    let shifted = x * core::f32::consts::LOG2_E + ROUND;
    let r = (x - (shifted - ROUND) * LN_2[0]) - (shifted - ROUND) * LN_2[1];
    let high = 1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let series = 1.0 + (r + r * r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * high))));
    // The power of two comes in two factors, since it may lie outside the normal range.
    let exponent = shifted.to_bits().wrapping_sub(ROUND.to_bits()) as i32;
    let power = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) as u32) << 23);
    series * power(exponent >> 1) * power(exponent - (exponent >> 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scalar;

    /// Each sign and exponent, with mantissas on and around the ties of both half floats.
    fn floats() -> impl Iterator<Item = f32> {
        let lows = [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xf000, 0xffff];
        (0..=0xffff).flat_map(move |high| lows.map(|low| f32::from_bits(high << 16 | low)))
    }

    #[test]
    fn half_floats_convert_as_in_the_half_crate() {
        let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        for bits in 0..=u16::MAX {
            assert!(same(f16::from_bits(bits).widen(), f16::from_bits(bits).to_f32()), "{bits:x}");
            assert!(same(bf16::from_bits(bits).widen(), bf16::from_bits(bits).to_f32()));
        }
        for x in floats() {
            assert_eq!(f16::nearest(x).to_bits(), f16::from_f32(x).to_bits(), "{x:e}");
            assert_eq!(bf16::nearest(x).to_bits(), bf16::from_f32(x).to_bits(), "{x:e}");
        }
    }

    #[test]
    fn floats_become_small_integers_as_with_as() {
        for x in floats() {
            assert_eq!((x.cast(), x.cast(), x.cast()), (x as u8, x as i8, x as i16), "{x:e}");
            assert_eq!(f64::from(x).cast::<u16>(), x as u16, "{x:e}");
        }
    }

    #[test]
    fn exp_is_within_one_unit_in_the_last_place() {
        for x in floats() {
            let (actual, exact) = (exp(x), num_traits::Float::exp(f64::from(x)) as f32);
            let close = actual.to_bits().abs_diff(exact.to_bits()) <= 1;
            assert!(if x.is_nan() { actual.is_nan() } else { close }, "{x:e}: {actual:e}");
        }
        assert_eq!([0.0, f32::NEG_INFINITY, f32::INFINITY].map(exp), [1.0, 0.0, f32::INFINITY]);
    }
}
