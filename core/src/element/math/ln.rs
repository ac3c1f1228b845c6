//! Logarithms.

use core::f64::consts::{LOG2_E, LOG10_2, LOG10_E};

use super::pair::{Pair, ln_2};
use super::{Real, exp, product_plus, tame_quotient};

/// `ln(m)` for `m` from `√½` to `√2`, through `ln(m) = 2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
fn near_one<T: Real>(m: T) -> Pair<T> {
    let f = m - T::one();
    let s = tame_quotient(f, m + T::one());
    Pair { high: f, low: s * product_plus(s * s, (s * s).atanh_rest(), -f) }
}

/// `(m, k)` with `x = m 2^k` and `m` from `√½` to `√2`, for a positive, finite `x`.
#[inline(always)]
pub(super) fn normalised<T: Real>(x: T) -> (T, T) {
    let is_subnormal = x < T::min_positive_value();
    let (m, k) = (if is_subnormal { x / T::epsilon() } else { x }).significand_and_exponent();
    (m, k - T::constant(if is_subnormal { T::FRACTION_BITS.into() } else { 0.0 }))
}

/// `(ln(m), k)` of [`normalised`].
#[inline(always)]
fn parts<T: Real>(x: T) -> (Pair<T>, T) {
    let (m, k) = normalised(x);
    (near_one(m), k)
}

/// `k step + rest`.
#[inline(always)]
fn joined<T: Real>(k: T, step: Pair<T>, rest: Pair<T>) -> T {
    product_plus(k, step.high, rest.high + product_plus(k, step.low, rest.low))
}

/// `ordinary` for a positive, finite `x`, and otherwise the logarithm of `x` to any base.
#[inline(always)]
pub(super) fn or_special<T: Real>(x: T, ordinary: T) -> T {
    let not_positive = if x == T::zero() { T::neg_infinity() } else { T::nan() };
    let positive = if x < T::infinity() { ordinary } else { x };
    if x > T::zero() { positive } else { not_positive }
}

/// The natural logarithm.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn ln<T: Real>(x: T) -> T {
    let (rest, k) = parts(x);
    or_special(x, joined(k, ln_2(), rest))
}

/// The logarithm to base 2.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log2<T: Real>(x: T) -> T {
    let (rest, k) = parts(x);
    or_special(x, k + rest.times(Pair::constant(LOG2_E, 2.0355273740931033e-17)).rounded())
}

/// The logarithm to base 10.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log10<T: Real>(x: T) -> T {
    let (rest, k) = parts(x);
    let rest = rest.times(Pair::constant(LOG10_E, 1.098319650216765e-17));
    let step = Pair::constant(LOG10_2, -2.8037281277851704e-18);
    // With no rounding on the way, a power of ten gives a whole number.
    or_special(x, Pair { high: k * step.high, low: k * step.low }.plus(rest).rounded())
}

/// `ln(1 + x)`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn ln_1p<T: Real>(x: T) -> T {
    let sum = T::one() + x;
    let (m, k) = sum.significand_and_exponent();
    let (rest, lost) = (near_one(m), x - (sum - T::one()));
    let rest = Pair { high: rest.high, low: rest.low + lost / sum };
    or_special(sum, joined(k, ln_2(), rest).copysign(x))
}

/// `ln(exp(a) + exp(b))`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn logaddexp<T: Real>(a: T, b: T) -> T {
    let (greater, lesser) = if a > b { (a, b) } else { (b, a) };
    let gap = Pair::sum(lesser, -greater);
    let ratio = exp(gap.high);
    // The gap between equal infinities is NaN, and an infinite gap has no low part.
    let ratio = if gap.low.is_nan() { T::zero() } else { ratio + ratio * gap.low };
    if lesser.is_nan() { lesser } else { greater + ln_1p(ratio) }
}
