//! The sine, the cosine and the tangent.

use core::hint::select_unpredictable as select;

use super::quadrant::Quadrant;
use super::{Real, product_plus};

impl<T: Real> Quadrant<T> {
    /// The sine and the cosine of the angle within the quadrant.
    #[inline(always)]
    fn sin_cos(self) -> (T, T) {
        let (t, square) = (self.angle, self.square);
        let sin = product_plus(t * square, square.sin_rest(), t);
        (sin, product_plus(square, square.cos_rest(), T::one()))
    }

    #[inline(always)]
    fn sin(self) -> T {
        let (sin, cos) = self.sin_cos();
        select(self.is_odd, cos, sin).times_sign_of(self.sign)
    }
}

/// The sine of an angle in radians.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn sin<T: Real>(x: T) -> T {
    x.abs().quadrant(0).sin().times_sign_of(x)
}

/// The cosine of an angle in radians.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cos<T: Real>(x: T) -> T {
    x.abs().quadrant(1).sin()
}

/// The tangent of an angle in radians.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tan<T: Real>(x: T) -> T {
    let quadrant = x.abs().quadrant(0);
    let (sin, cos) = quadrant.sin_cos();
    let (above, below) = if quadrant.is_odd { (-cos, sin) } else { (sin, cos) };
    (above / below).times_sign_of(x)
}
