//! Conversions, written without calls or branches so that a loop over them vectorises.
//!
//! `half` picks an instruction for each value at run time, and `as` from a float to an integer is
//! compiled one lane at a time.

use half::{bf16, f16};

/// A float narrower than `f32`. At 16 bits, the results are those of `to_f32` and `from_f32` in `half`.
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
}
