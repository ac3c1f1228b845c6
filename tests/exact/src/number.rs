//! Numbers of about 100 bits, with an exponent that does not run out.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `(high + low) 2^exponent`, where `|high|` is from 1 to 2, or is 0, infinite or NaN.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    high: f64,
    low: f64,
    exponent: i32,
}

/// `2^exponent`, for a normal result.
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The rounded sum and its error.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let (sum, from_b) = (a + b, (a + b) - a);
    (sum, (a - (sum - from_b)) + (b - from_b))
}

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        if value == 0.0 || !value.is_finite() {
            return Self { high: value, low: 0.0, exponent: 0 };
        }
        let shift = if value.abs() < 1.0 { 512 } else { -512 };
        Self::new(value * power(shift), 0.0, -shift)
    }
}

impl Exact {
    fn new(high: f64, low: f64, exponent: i32) -> Self {
        let (high, low) = two_sum(high, low);
        if high == 0.0 {
            return 0.0.into();
        }
        let shift = (high.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        Self { high: high * power(-shift), low: low * power(-shift), exponent: exponent + shift }
    }

    /// Whether it is 0, infinite or NaN.
    pub fn is_special(self) -> bool {
        self.high == 0.0 || !self.high.is_finite()
    }

    pub fn is_negative(self) -> bool {
        self.high.is_sign_negative()
    }

    /// The floor of the logarithm of its size to base 2.
    pub fn exponent(self) -> i32 {
        self.exponent - i32::from(self.high.abs() == 1.0 && self.high * self.low < 0.0)
    }

    /// The product with `2^exponent`.
    pub fn scaled(self, exponent: i32) -> Self {
        if self.is_special() { self } else { Self { exponent: self.exponent + exponent, ..self } }
    }

    /// The value itself if an `f64` holds it, and otherwise one close to it.
    pub fn near(self) -> f64 {
        let exponent = self.exponent.clamp(-2000, 2000);
        self.high * power(exponent / 2) * power(exponent - exponent / 2)
    }

    pub fn abs(self) -> Self {
        if self.is_negative() { -self } else { self }
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        if other.is_negative() { -self.abs() } else { self.abs() }
    }

    pub fn floor(self) -> Self {
        if self.is_special() || self.exponent > 110 {
            return self;
        } else if self.exponent < -1 {
            return if self.is_negative() { -1.0 } else { 0.0 }.into();
        }
        let (high, low) = (self.high * power(self.exponent), self.low * power(self.exponent));
        Self::new(high.floor(), if high.floor() == high { low.floor() } else { 0.0 }, 0)
    }

    /// The nearest multiple of `2^exponent`, and of two the even one.
    pub fn rounded_to(self, exponent: i32) -> Self {
        let scaled = self.scaled(-exponent);
        let (floor, past_half) = (scaled.floor(), scaled - scaled.floor() - 0.5);
        let is_odd = floor.near() % 2.0 != 0.0;
        let goes_up = past_half.high > 0.0 || past_half.high == 0.0 && is_odd;
        (floor + f64::from(goes_up)).scaled(exponent).with_sign_of(self)
    }

    pub fn sqrt(self) -> Self {
        if self.is_special() || self.is_negative() {
            return self.high.sqrt().into();
        }
        let half = self.exponent.div_euclid(2);
        let guess = Self::from(self.scaled(-2 * half).near().sqrt()).scaled(half);
        // Newton's step overshoots, and could put a root that is just below a tie on it.
        let root = (guess + self / guess).scaled(-1);
        if root.low == 0.0 { root } else { Self { low: root.low.next_down(), ..root } }
    }
}

impl Neg for Exact {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl<T: Into<Exact>> Add<T> for Exact {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        match (self.high, other.high) {
            (0.0, _) if !other.is_special() => return other,
            (_, 0.0) if !self.is_special() => return self,
            (a, b) if self.is_special() || other.is_special() => return (a + b).into(),
            _ => {}
        }
        let (a, b) = if self.exponent < other.exponent { (other, self) } else { (self, other) };
        let scale = power((b.exponent - a.exponent).max(-300));
        let (high, error) = two_sum(a.high, b.high * scale);
        let (low, last) = two_sum(a.low, b.low * scale);
        let (high, error) = two_sum(high, error + low);
        Self::new(high, error + last, a.exponent)
    }
}

impl<T: Into<Exact>> Sub<T> for Exact {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}

impl<T: Into<Exact>> Mul<T> for Exact {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.high * other.high;
        if self.is_special() || other.is_special() {
            return high.into();
        }
        let cross = self.high * other.low + self.low * other.high;
        let low = self.high.mul_add(other.high, -high) + cross;
        Self::new(high, low, self.exponent + other.exponent)
    }
}

impl<T: Into<Exact>> Div<T> for Exact {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.into();
        let high = self.high / other.high;
        if self.is_special() || other.is_special() {
            return high.into();
        }
        let rest = (-high).mul_add(other.high, self.high) + (self.low - high * other.low);
        Self::new(high, rest / other.high, self.exponent - other.exponent)
    }
}
