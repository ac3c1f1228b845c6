//! The error function, and the normal distribution in `gelu`.

use super::exp::Exponential;
use super::pair::Pair;
use super::{Real, product_plus};

/// The error function.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn erf<T: Real>(x: T) -> T {
    let a = x.abs().at_most(T::either(4.0, 6.0));
    let near = product_plus(a, (a * a).erf_rest(), a);
    let root = (a - T::one()).erfc_root();
    let far = T::one() - (root * root) * (root * root);
    (if a > T::one() { far } else { near }).copysign(x)
}

/// `x Φ(x)`, as `max(x, 0) - |x| Φ(-|x|)`, in which nothing cancels.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn gelu<T: Real>(x: T) -> T {
    let a = x.abs().at_most(T::either(14.5, 38.75));
    let bell = Exponential::of_pair(Pair::square(a).scaled(-0.5));
    (x.at_least(T::zero()) - bell.times(a * a.scaled_normal_tail())).copysign(x)
}
