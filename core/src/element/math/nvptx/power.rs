//! Powers, as `exp(y ln(x))`.
//!
//! An error in that exponent is a relative one in the result, so it is worked out in pairs.

use core::f64::consts::LN_2;

use super::{mul_add, tame_quotient, trunc};
use crate::element::Real;
use crate::element::math::exp::{Exponential, limit};
use crate::element::math::ln::{normalised, or_special};
use crate::element::math::pair::{LN_2_REST, Pair};

/// The product to nearly twice the digits, where each `low` is about a last place of its `high`.
#[inline(always)]
fn product<T: Real>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let high = a.high * b.high;
    let lost = mul_add(a.high, b.high, -high);
    Pair { high, low: mul_add(a.high, b.low, mul_add(a.low, b.high, lost)) }
}

/// For a positive, finite `x = m 2^k`, through `ln(m) = 2 atanh(s)` with `s = (m - 1) / (m + 1)`.
#[inline(always)]
fn ln<T: Real>(x: T) -> Pair<T> {
    let ((m, k), one) = (normalised(x), T::one());
    let (above, below) = (m - one, Pair::sum(m, one));
    let high = tame_quotient(above, below.high);
    let left = mul_add(-high, below.low, mul_add(-high, below.high, above));
    // `1 / (m + 1)` is `(1 - s) / 2`.
    let s = Pair { high, low: left * (one - high) * T::constant(0.5) };

    // The series is `2 s + s³ (2/3 + 2/5 s² + 2/7 s⁴ + …)`.
    let (square, terms) = (product(s, s), if size_of::<T>() == 4 { 5 } else { 10 });
    let later = (0..terms)
        .rev()
        .fold(T::zero(), |sum, n| (sum + T::constant(2.0 / f64::from(2 * n + 5))) * square.high);
    let factor = Pair::nearest(2.0 / 3.0, 3.700_743_415_417_188e-17).plus(Pair::whole(later));
    let near_one = s.scaled(2.0).plus(product(product(square, s), factor));
    product(Pair::whole(k), Pair::nearest(LN_2, LN_2_REST)).plus(near_one)
}

/// `|x|` to the power of `y`, with the sign of `x` if `is_odd`.
#[inline(always)]
fn power<T: Real>(x: T, y: Pair<T>, is_odd: bool) -> T {
    let Pair { high, low } = ln(x.abs());
    let exponent = product(Pair { high: or_special(x.abs(), high), low }, y);
    let is_beyond = exponent.high.abs() > limit();
    let exponent =
        if is_beyond { Pair::whole(limit::<T>().copysign(exponent.high)) } else { exponent };
    let is_one = (y.high == T::zero()) | (x.abs() == T::one());
    let size = if is_one { T::one() } else { Exponential::of_pair(exponent).value() };
    if is_odd { size.copysign(x) } else { size }
}

#[inline]
pub fn powf<T: Real>(x: T, y: T) -> T {
    let (is_whole, half) = (trunc(y) == y, y * T::constant(0.5));
    let value = power(x, Pair::whole(y), is_whole & (trunc(half) != half));
    if !is_whole & (x < T::zero()) & x.is_finite() { T::nan() } else { value }
}

/// `x` to the power of any `n`.
#[inline]
pub fn whole_power<T: Real>(x: T, n: i32) -> T {
    power(x, Pair::nearest(n.into(), 0.0), n % 2 != 0)
}
