//! What the functions need to know of a float's bits.

use super::fits::Fits;
use super::quadrant::Angle;

/// `f32` or `f64`.
pub trait Real: num_traits::Float + Into<f64> + Fits + Angle {
    /// The bits of the significand, without the leading one.
    const FRACTION_BITS: u32;
    /// The exponent field of 1.
    const BIAS: u32;

    /// The nearest value to a constant.
    fn constant(value: f64) -> Self;

    /// The constant for this type, out of one for `f32` and one for `f64`.
    #[inline(always)]
    fn either(single: f64, double: f64) -> Self {
        Self::constant(if size_of::<Self>() == 4 { single } else { double })
    }

    /// The first half of the significand. The product of two such values is exact.
    fn leading_half(self) -> Self;

    /// The value, negated if `other` has its sign bit set.
    fn times_sign_of(self, other: Self) -> Self;

    /// The nearest integer `k`, and two factors of `2^k`, which itself may be out of range.
    fn power_of_two(self) -> (Self, [Self; 2]);

    /// `(m, k)` with `self = m 2^k` and `m` from `√½` to `√2`, for a positive, normal value.
    fn significand_and_exponent(self) -> (Self, Self);

    /// The lesser value. Unlike `min`, this is one instruction, and keeps a NaN in `self`.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        if self > limit { limit } else { self }
    }

    /// The greater value, with a NaN in `self` kept.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        if self < limit { limit } else { self }
    }
}

macro_rules! reals {
    ($($ty:ident $bits:ty),*) => {$(
        impl Real for $ty {
            const FRACTION_BITS: u32 = $ty::MANTISSA_DIGITS - 1;
            const BIAS: u32 = $ty::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn constant(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn leading_half(self) -> Self {
                Self::from_bits(self.to_bits() & const { !0 << $ty::MANTISSA_DIGITS.div_ceil(2) })
            }

            #[inline(always)]
            fn times_sign_of(self, other: Self) -> Self {
                Self::from_bits(self.to_bits() ^ other.to_bits() & Self::to_bits(-0.0))
            }

            #[inline(always)]
            fn power_of_two(self) -> (Self, [Self; 2]) {
                // Adding this rounds, and leaves the sum of both exponent fields in the low bits.
                const ROUND: $ty = ((3 << ($ty::FRACTION_BITS - 1)) + 2 * $ty::BIAS as u64) as $ty;
                let shifted = self + ROUND;
                let first = shifted.to_bits() >> 1;
                let second = shifted.to_bits().wrapping_sub(first);
                let first = Self::from_bits(first << Self::FRACTION_BITS);
                (shifted - ROUND, [first, Self::from_bits(second << Self::FRACTION_BITS)])
            }

            #[inline(always)]
            fn significand_and_exponent(self) -> (Self, Self) {
                const LEAST: $bits = core::$ty::consts::FRAC_1_SQRT_2.to_bits();
                const FRACTION: $bits = (1 << $ty::FRACTION_BITS) - 1;
                // The low bits of this float count ones. AVX2 converts no 64-bit integer.
                const WHOLE: $ty = (FRACTION + 1) as $ty;
                let bits = self.to_bits().wrapping_add(const { $ty::to_bits(1.0) - LEAST });
                let field = Self::from_bits(WHOLE.to_bits() | bits >> Self::FRACTION_BITS);
                let significand = Self::from_bits((bits & FRACTION).wrapping_add(LEAST));
                (significand, field - const { WHOLE + Self::BIAS as $ty })
            }
        }
    )*};
}

reals!(f32 u32, f64 u64);
