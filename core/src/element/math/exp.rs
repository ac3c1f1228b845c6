//! The exponential, and the logistic functions.

use core::f64::consts::{LN_2, LOG2_E};

use super::pair::{Pair, ln_2};
use super::{Real, exp, product_plus, tame_quotient};

/// `exp(x)` as `(1 + fraction) 2^k`, so that it can be scaled before it overflows or loses digits.
#[derive(Clone, Copy)]
pub(super) struct Exponential<T> {
    fraction: T,
    factors: [T; 2],
}

impl<T: Real> Exponential<T> {
    /// `|x|` is at most 170 for `f32`, and 1,400 for `f64`.
    #[inline(always)]
    pub fn of(x: T) -> Self {
        let (k, factors) = (x * T::constant(LOG2_E)).power_of_two();
        Self::reduced(product_plus(-k, ln_2().low, product_plus(-k, ln_2().high, x)), factors)
    }

    #[inline(always)]
    pub fn of_pair(x: Pair<T>) -> Self {
        let (k, factors) = (x.rounded() * T::constant(LOG2_E)).power_of_two();
        let high = product_plus(-k, ln_2().high, x.high);
        Self::reduced(high + product_plus(-k, ln_2().low, x.low), factors)
    }

    #[inline(always)]
    fn reduced(r: T, factors: [T; 2]) -> Self {
        Self { fraction: product_plus(r * r, r.exp_rest(), r), factors }
    }

    #[inline(always)]
    pub fn value(self) -> T {
        (T::one() + self.fraction) * self.factors[0] * self.factors[1]
    }

    #[inline(always)]
    pub fn times(self, factor: T) -> T {
        product_plus(factor, self.fraction, factor) * self.factors[0] * self.factors[1]
    }

    /// Right as long as `2^k` is finite.
    #[inline(always)]
    pub fn minus_one(self) -> T {
        let power = self.factors[0] * self.factors[1];
        product_plus(power, self.fraction, power - T::one())
    }
}

/// Beyond this `exp` is infinite, or 0 even when multiplied by its argument.
#[inline(always)]
pub(super) fn limit<T: Real>() -> T {
    T::either(110.0, 755.0)
}

/// Beyond this, 1 is lost beside `exp(x)`, and `exp(-x)` beside 1.
#[inline(always)]
pub(super) fn dominant<T: Real>() -> T {
    T::either(20.0, 40.0)
}

/// `e` to the power of `x`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn portable_exp<T: Real>(x: T) -> T {
    Exponential::of(x.at_least(-limit::<T>()).at_most(limit())).value()
}

/// 2 to the power of `x`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn exp2<T: Real>(x: T) -> T {
    let reach = T::either(160.0, 1100.0);
    let x = x.at_least(-reach).at_most(reach);
    let (k, factors) = x.power_of_two();
    Exponential::reduced((x - k) * T::constant(LN_2), factors).value()
}

/// `exp(x) - 1`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn exp_m1<T: Real>(x: T) -> T {
    let power = Exponential::of(x.at_least(-dominant::<T>()).at_most(limit()));
    if x > dominant() { power.value() } else { power.minus_one().copysign(x) }
}

/// `1 / (1 + exp(-x))`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn sigmoid<T: Real>(x: T) -> T {
    let small = exp(-x.abs());
    tame_quotient(if x < T::zero() { small } else { T::one() }, T::one() + small)
}

/// `x sigmoid(x)`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn portable_silu<T: Real>(x: T) -> T {
    let a = x.abs().at_most(limit());
    gated(x, a, Exponential::of(-a))
}

/// `x (1 + tanh(u)) / 2` with `u = √(2 / π) (x + 0.044715 x³)`, which is `x sigmoid(2 u)`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn gelu_tanh<T: Real>(x: T) -> T {
    let linear = Pair::constant(1.5957691216057308, -9.96930880911092e-17);
    let cubic = Pair::constant(0.07135481627260025, -6.175149918155315e-19);
    let a = x.abs().at_most(T::either(11.0, 22.0));
    let exponent = Pair::square(a).times(cubic).plus(linear).times(Pair::split(a));
    gated(x, a, Exponential::of_pair(exponent.scaled(-1.0)))
}

/// `x sigmoid(y)` for a `y` of the same sign, from a finite stand-in `a` for `|x|` and `exp(-|y|)`.
#[inline(always)]
fn gated<T: Real>(x: T, a: T, small: Exponential<T>) -> T {
    (if x < T::zero() { -small.times(a) } else { x }) / (T::one() + small.value())
}
