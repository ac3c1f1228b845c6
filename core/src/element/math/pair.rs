//! Half as many digits again, for the arguments of `exp` and the results of `ln`.

use super::Real;

/// The sum of two floats, of which `low` is much the smaller.
#[derive(Clone, Copy)]
pub struct Pair<T> {
    pub high: T,
    pub low: T,
}

impl<T: Real> Pair<T> {
    /// The value, with a `high` that multiplies exactly.
    #[inline(always)]
    pub fn split(value: T) -> Self {
        let high = value.leading_half();
        Self { high, low: value - high }
    }

    /// The constant `nearest + rest`.
    #[inline(always)]
    pub fn constant(nearest: f64, rest: f64) -> Self {
        let high = T::constant(nearest).leading_half();
        Self { high, low: T::constant(nearest - high.into() + rest) }
    }

    /// The same constant with all digits in `high`, for products that are fused.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub fn nearest(nearest: f64, rest: f64) -> Self {
        let high = T::constant(nearest);
        Self { high, low: T::constant(nearest - high.into() + rest) }
    }

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub fn whole(high: T) -> Self {
        Self { high, low: T::zero() }
    }

    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(a: T, b: T) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    #[inline(always)]
    pub fn square(value: T) -> Self {
        let Self { high, low } = Self::split(value);
        Self { high: high * high, low: low * (value + high) }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self { high, low: low + (self.low + other.low) }
    }

    /// The product with a pair from [`split`](Self::split) or [`constant`](Self::constant).
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = Self::split(self.high);
        Self { high: high * other.high, low: high * other.low + (low + self.low) * other.rounded() }
    }

    /// The product with a power of two, or with its negative.
    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        Self { high: self.high * T::constant(factor), low: self.low * T::constant(factor) }
    }

    #[inline(always)]
    pub fn rounded(self) -> T {
        self.high + self.low
    }
}

/// What an `f64` leaves of `ln(2)`.
pub const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

/// `ln(2)`, whose `high` has an exact product with any exponent.
#[inline(always)]
pub fn ln_2<T: Real>() -> Pair<T> {
    Pair::constant(core::f64::consts::LN_2, LN_2_REST)
}
