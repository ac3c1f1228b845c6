//! What each name in a formula means for floats, with the array API standard's special values.

use crate::number::Exact;
use crate::series::{PI, atan2, erf, erfc, exp, exp_m1, ln, ln_1p, one, pow, sin};

/// A binary float type.
#[derive(Clone, Copy)]
pub struct Format {
    /// The bits of the significand.
    pub digits: i32,
    /// The exponent of the greatest value.
    pub greatest: i32,
}

impl Format {
    /// The exponent of the last place of `value`.
    pub fn last_place(self, value: Exact) -> i32 {
        let least = 1 - self.greatest;
        let exponent = if value.is_special() { least } else { value.exponent() };
        exponent.clamp(least, self.greatest) + 1 - self.digits
    }

    /// Puts what overflows one last place above the greatest value, where errors can be measured.
    pub fn bounded(self, value: Exact) -> Exact {
        let overflows =
            value.near().abs() > 1.0 && (value.is_special() || value.exponent() > self.greatest);
        if overflows { one().scaled(self.greatest + 1).with_sign_of(value) } else { value }
    }

    fn next_after(self, from: Exact, toward: Exact) -> Exact {
        if from.near() == toward.near() || from.near().is_nan() || toward.near().is_nan() {
            return if from.near().is_nan() { from } else { toward };
        }
        let (start, sign) = (self.bounded(from), Exact::from(toward.near() - from.near()));
        let place = self.last_place(if start.is_special() {
            start
        } else {
            start + (start.scaled(-60)).with_sign_of(sign)
        });
        let next = start + one().scaled(place).with_sign_of(sign);
        if from.near() == 0.0 { next } else { next.with_sign_of(from) }
    }

    pub fn known(self, name: &str, arguments: &[Exact]) -> Exact {
        let value = match *arguments {
            [] if name == "pi" => Some(*PI),
            [] => decimal(name),
            [a] => unary(name, a).or_else(|| unary_in_f64(name, a.near()).map(Exact::from)),
            [a, b] if name == "next_after" => Some(self.next_after(a, b)),
            [a, b] => binary(name, a, b),
            _ => None,
        };
        value.unwrap_or_else(|| crate::unknown(name))
    }
}

fn decimal(text: &str) -> Option<Exact> {
    let places = text.split_once('.').map_or(0, |(_, places)| places.len());
    let digits: f64 = text.replace('.', "").parse().ok()?;
    Some(Exact::from(digits) / 10u64.pow(places as u32) as f64)
}

fn unary(name: &str, a: Exact) -> Option<Exact> {
    let cosine = || ((one() - a) * (a + 1.0)).sqrt();
    let size = a.abs();
    Some(match name {
        "neg" => -a,
        "abs" => size,
        "sqrt" => a.sqrt(),
        "exp" => exp(a),
        "exp_m1" => exp_m1(a),
        "ln" => ln(a),
        "ln_1p" => ln_1p(a),
        "sin" => sin(a, 0),
        "cos" => sin(a, 1),
        "tan" => sin(a, 0) / sin(a, 1),
        "asin" => atan2(a, cosine()),
        "acos" => atan2(cosine(), a),
        "atan" => atan2(a, one()),
        "sinh" => (exp_m1(a) - exp_m1(-a)) / 2.0,
        "cosh" => (exp(a) + exp(-a)) / 2.0,
        "tanh" => (exp_m1(size * -2.0) / (exp(size * -2.0) + 1.0)).with_sign_of(a),
        "asinh" if a.is_special() => a,
        "asinh" => ln_1p(size + a * a / ((a * a + 1.0).sqrt() + 1.0)).with_sign_of(a),
        "acosh" => ln(a + (a - 1.0).sqrt() * (a + 1.0).sqrt()),
        "atanh" => (ln_1p(a) - ln_1p(-a)) / 2.0,
        "erf" => erf(a),
        "erfc" => erfc(a),
        _ => return None,
    })
}

/// The functions that `std` computes with no error.
fn unary_in_f64(name: &str, a: f64) -> Option<f64> {
    Some(match name {
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "round" => a.round(),
        "round_ties_even" => a.round_ties_even(),
        "signum" if a == 0.0 => a,
        "signum" => a.signum(),
        "is_nan" => a.is_nan().into(),
        "is_finite" => a.is_finite().into(),
        "is_infinite" => a.is_infinite().into(),
        "is_sign_negative" => a.is_sign_negative().into(),
        "is_sign_positive" => a.is_sign_positive().into(),
        _ => return None,
    })
}

fn binary(name: &str, a: Exact, b: Exact) -> Option<Exact> {
    let (x, y) = (a.near(), b.near());
    Some(match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "div" => a / b,
        "rem" => (x % y).into(),
        "div_floor" => (a / b).floor(),
        "rem_floor" if x % y == 0.0 => 0f64.copysign(y).into(),
        "rem_floor" if (x < 0.0) != (y < 0.0) => b + x % y,
        "rem_floor" => (x % y).into(),
        "pow" => pow(a, b),
        "atan2" => atan2(a, b),
        "hypot" if a.is_special() || b.is_special() => x.hypot(y).into(),
        "hypot" => (a * a + b * b).sqrt(),
        "copysign" => a.with_sign_of(b),
        "minimum" | "maximum" if x.is_nan() || y.is_nan() => f64::NAN.into(),
        "minimum" => {
            if x.total_cmp(&y).is_le() {
                a
            } else {
                b
            }
        }
        "maximum" => {
            if x.total_cmp(&y).is_ge() {
                a
            } else {
                b
            }
        }
        _ => f64::from(crate::comparison(name, x, y)?).into(),
    })
}
