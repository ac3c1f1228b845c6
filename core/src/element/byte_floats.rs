//! Conversions of the 8-bit floats, with no branches, so that a loop over them vectorises.

use microfloat::{f8e4m3fn, f8e5m2};

use super::arithmetic::Half;

/// A format, by its stored digits, the bias of its exponent, and the bits that overflow gives.
struct Format {
    digits: u32,
    bias: u32,
    limit: u32,
}

impl Format {
    const NAN: u32 = 0x7f;

    /// What turns its exponent field into that of an `f32`.
    const fn rebias(&self) -> u32 {
        (127 - self.bias) << 23
    }

    #[inline(always)]
    fn widen(&self, bits: u8) -> f32 {
        let (size, least_normal) = (u32::from(bits & 0x7f), self.rebias() + (1 << 23));
        let shifted = size << (23 - self.digits);
        // A subnormal is given a leading one, which the subtraction takes away again.
        let small = f32::from_bits(shifted + least_normal) - f32::from_bits(least_normal);
        let number = if shifted < 1 << 23 { small.to_bits() } else { shifted + self.rebias() };
        // An infinity has no digits.
        let is_infinite = size == self.limit && self.limit.trailing_zeros() >= self.digits;
        let number = if is_infinite { f32::INFINITY.to_bits() } else { number };
        let magnitude = if size > self.limit { f32::NAN.to_bits() } else { number };
        f32::from_bits(magnitude | u32::from(bits & 0x80) << 24)
    }

    #[inline(always)]
    fn nearest(&self, value: f32) -> u8 {
        let (bits, cut) = (value.to_bits() & 0x7fff_ffff, 23 - self.digits);
        let least_normal = self.rebias() + (1 << 23);
        // Its last place is the least subnormal, so the addition does the rounding.
        let anchor = least_normal + (cut << 23);
        let small = (f32::from_bits(bits) + f32::from_bits(anchor)).to_bits().wrapping_sub(anchor);
        let rounded = bits + ((1 << (cut - 1)) - 1) + (bits >> cut & 1);
        let large = (rounded.wrapping_sub(self.rebias()) >> cut).min(self.limit);
        let number = if bits < least_normal { small } else { large };
        (if value.is_nan() { Self::NAN } else { number } | value.to_bits() >> 24 & 0x80) as u8
    }
}

macro_rules! formats {
    ($($ty:ty: $format:expr;)*) => {$(
        impl Half for $ty {
            #[inline(always)]
            fn widen(self) -> f32 {
                $format.widen(self.to_bits())
            }

            #[inline(always)]
            fn nearest(value: f32) -> Self {
                Self::from_bits($format.nearest(value))
            }
        }
    )*};
}

formats! {
    f8e4m3fn: Format { digits: 3, bias: 7, limit: 0x7e };
    f8e5m2: Format { digits: 2, bias: 15, limit: 0x7c };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_convert_as_in_the_microfloat_crate_but_saturate_for_want_of_an_infinity() {
        let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        for bits in 0..=u8::MAX {
            let (a, b) = (f8e4m3fn::from_bits(bits), f8e5m2::from_bits(bits));
            assert!(same(a.widen(), a.to_f32()) && same(b.widen(), b.to_f32()), "{bits:x}");
        }
        // Each sign and exponent, with mantissas on and around every tie.
        let around = |high: u32| [u32::MAX, 0, 1].map(|by| (high << 18).wrapping_add(by));
        for x in (0..1 << 14).flat_map(around).map(f32::from_bits) {
            let saturated = f8e4m3fn::from_f32(x.clamp(-448.0, 448.0));
            assert!(same(f8e4m3fn::nearest(x).to_f32(), saturated.to_f32()), "{x:e}");
            assert!(same(f8e5m2::nearest(x).to_f32(), f8e5m2::from_f32(x).to_f32()), "{x:e}");
        }
    }
}
