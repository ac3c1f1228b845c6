//! The transcendental functions from their textbook series, sharing nothing with the library's.

use std::sync::LazyLock;

use num_bigint::BigInt;

use crate::number::Exact;

/// The binary digits after the point in [`LONG_PI`].
const POINT: i32 = 1400;

/// By Machin's formula.
static LONG_PI: LazyLock<BigInt> = LazyLock::new(|| {
    let arccot = |x: i32| {
        let powers =
            std::iter::successors(Some((BigInt::from(1) << POINT) / x), |it| Some(it / -(x * x)));
        (0..POINT / 4).zip(powers).map(|(n, power)| power / (2 * n + 1)).sum::<BigInt>()
    };
    16 * arccot(5) - 4 * arccot(239)
});
pub static PI: LazyLock<Exact> = LazyLock::new(|| from_fixed(&LONG_PI));
static LN_2: LazyLock<Exact> = LazyLock::new(|| odd_series(one() / 3.0, 1.0) * 2.0);

pub fn one() -> Exact {
    1.0.into()
}

fn from_fixed(value: &BigInt) -> Exact {
    let (sign, digits) = value.to_u32_digits();
    let terms = digits.iter().enumerate().rev().take(5);
    let terms =
        terms.map(|(at, &digit)| Exact::from(f64::from(digit)).scaled(32 * at as i32 - POINT));
    let size = terms.fold(Exact::from(0.0), |sum, term| sum + term);
    if sign == num_bigint::Sign::Minus { -size } else { size }
}

/// The sum in which term `n` is the one before it times `ratio(n)`, to 80 bits.
fn series(first: Exact, ratio: impl Fn(f64) -> Exact) -> Exact {
    let (mut sum, mut term, mut n) = (first, first, 0.0);
    while !term.is_special() && term.exponent() > sum.exponent() - 84 {
        n += 1.0;
        term = term * ratio(n);
        sum = if term.is_special() { sum } else { sum + term };
    }
    sum
}

/// `atanh(x)` with the sign 1, and `atan(x)` with -1, for a small `x`.
fn odd_series(x: Exact, sign: f64) -> Exact {
    let square = x * x * sign;
    series(x, |n| square * (2.0 * n - 1.0) / (2.0 * n + 1.0))
}

pub fn exp(x: Exact) -> Exact {
    if x.is_special() || x.near().abs() > 1e5 {
        return x.near().exp().into();
    }
    let doublings = (x.near() / LN_2.near()).round();
    (exp_m1(x - *LN_2 * doublings) + 1.0).scaled(doublings as i32)
}

pub fn exp_m1(x: Exact) -> Exact {
    if x.near().abs() < 0.5 { series(x, |n| x / (n + 1.0)) } else { exp(x) - 1.0 }
}

pub fn ln(x: Exact) -> Exact {
    if x.is_special() || x.is_negative() {
        return if x.is_special() { x.near().ln() } else { f64::NAN }.into();
    }
    let exponent = (x * 1.4).exponent();
    let near_one = x.scaled(-exponent);
    *LN_2 * f64::from(exponent) + odd_series((near_one - 1.0) / (near_one + 1.0), 1.0) * 2.0
}

pub fn ln_1p(x: Exact) -> Exact {
    if x.near().abs() < 0.3 { odd_series(x / (x + 2.0), 1.0) * 2.0 } else { ln(x + 1.0) }
}

/// The sine of `x`, which an `f64` holds, and so many more quarter turns.
pub fn sin(x: Exact, ahead: u32) -> Exact {
    if !x.near().is_finite() {
        return f64::NAN.into();
    }
    let (mut angle, mut quarters) = (x.abs(), ahead);
    if angle.near() > 0.75 {
        let significand = angle.scaled(52 - angle.exponent()).near() as u64;
        let fixed = BigInt::from(significand) << (POINT + angle.exponent() - 52);
        let quarter: BigInt = &*LONG_PI >> 1;
        let count: BigInt = (&fixed + (&quarter >> 1)) / &quarter;
        angle = from_fixed(&(fixed - &count * quarter));
        quarters += u32::from(count.bit(0)) + 2 * u32::from(count.bit(1));
    }
    let (first, power) = if quarters % 2 == 0 { (angle, 1.0) } else { (one(), 0.0) };
    let value = series(first, |n| -angle * angle / ((2.0 * n + power) * (2.0 * n + power - 1.0)));
    if (quarters % 4 >= 2) != (x.is_negative() && ahead == 0) { -value } else { value }
}

pub fn atan2(y: Exact, x: Exact) -> Exact {
    if x.is_special() || y.is_special() {
        // The platform knows which multiple of an eighth of a turn it is.
        return *PI * ((y.near().atan2(x.near()) / PI.near() * 4.0).round() / 4.0);
    }
    let halved = |slope: Exact| slope / ((slope * slope + 1.0).sqrt() + 1.0);
    let acute = odd_series(halved(halved(halved((y / x).abs()))), -1.0) * 8.0;
    (if x.is_negative() { *PI - acute } else { acute }).with_sign_of(y)
}

pub fn erf(x: Exact) -> Exact {
    if x.near().abs() > 2.5 {
        return (one() - erfc(x.abs())).with_sign_of(x);
    }
    series(x, |n| x * x * 2.0 / (2.0 * n + 1.0)) * exp(-x * x) * 2.0 / PI.sqrt()
}

pub fn erfc(x: Exact) -> Exact {
    if x.near() > 2.5 {
        // Laplace's continued fraction.
        let depth = 12 + (600.0 / x.near().powi(2)) as u32;
        let below =
            (1..depth).rev().fold(x, |below, n| x + Exact::from(f64::from(n) / 2.0) / below);
        return exp(-x * x) / (below * PI.sqrt());
    }
    one() - erf(x)
}

pub fn pow(x: Exact, y: Exact) -> Exact {
    let (base, exponent) = (x.near(), y.near());
    if x.is_special() || y.is_special() || base < 0.0 && exponent.fract() != 0.0 {
        return base.powf(exponent).into();
    }
    exp(y * ln(x.abs())) * base.signum().powf(exponent)
}
