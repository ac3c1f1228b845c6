//! The inverse trigonometric functions.

use core::f64::consts::FRAC_PI_2;

use super::{mul_add, sqrt};
use crate::element::Real;
use crate::element::math::pair::Pair;

/// `count π / 2 + angle`.
#[inline(always)]
fn after_quarter_turns<T: Real>(count: T, angle: T) -> T {
    let turn = Pair::<T>::nearest(FRAC_PI_2, 6.123_233_995_736_766e-17);
    mul_add(count, turn.high, mul_add(count, turn.low, angle))
}

/// Whether `|x|` is over a half, with `acos(|x|)` if so, and otherwise `asin(|x|)`.
#[inline(always)]
fn from_the_nearer_end<T: Real>(x: T) -> (bool, T) {
    let (a, half) = (x.abs(), T::constant(0.5));
    let is_far = a > half;
    let square = if is_far { mul_add(a, -half, half) } else { a * a };
    let lead = if is_far { T::constant(2.0) * sqrt(square) } else { a };
    (is_far, mul_add(lead * square, square.asin_rest(), lead))
}

#[inline(always)]
pub fn asin<T: Real>(x: T) -> T {
    let (is_far, angle) = from_the_nearer_end(x);
    (if is_far { after_quarter_turns(T::one(), -angle) } else { angle }).copysign(x)
}

#[inline(always)]
pub fn acos<T: Real>(x: T) -> T {
    let (is_far, angle) = from_the_nearer_end(x);
    let (one, angle) = (T::one(), angle.copysign(x));
    if is_far {
        after_quarter_turns(one - one.copysign(x), angle)
    } else {
        after_quarter_turns(one, -angle)
    }
}

#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    atan2(x, T::one())
}

#[inline(always)]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let (rise, run, one) = (y.abs(), x.abs(), T::one());
    let is_steep = rise > run;
    let (lesser, greater) = if is_steep { (run, rise) } else { (rise, run) };
    // The quotient of two zeros or two infinities would be NaN.
    let diagonal = if rise > T::zero() { one } else { rise };
    let slope = if rise == run { diagonal } else { lesser / greater };
    let square = slope * slope;
    let angle = mul_add(slope * square, square.atan_rest(), slope).copysign(x);
    let (count, angle) = if is_steep { (one, -angle) } else { (one - one.copysign(x), angle) };
    after_quarter_turns(count, angle).copysign(y)
}
