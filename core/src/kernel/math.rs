//! Float functions for `no_std` kernels.

use num_traits::Float;

use crate::element::math;

mod sealed {
    pub trait Sealed {}
}

/// The methods of `f32` and `f64` that `core` lacks, under the names that they have in `std`.
///
/// On a GPU the first five are one instruction each. The others are computed in software, and
/// `exp`, `ln`, `sin`, `cos` and `tanh` give the bits that the host's expressions give.
#[expect(missing_docs, reason = "named after the methods in `std`")]
pub trait Math: sealed::Sealed {
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn round(self) -> Self;
    fn exp(self) -> Self;
    fn ln(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn tanh(self) -> Self;
    fn powf(self, exponent: Self) -> Self;
    fn atan2(self, other: Self) -> Self;
}

macro_rules! math {
    ($($ty:ident)*) => {$(
        impl sealed::Sealed for $ty {}
        impl Math for $ty {
            math!(@hardware $ty: sqrt(), floor(), ceil(), trunc(), mul_add(factor, addend));
            math!(@software math: exp(), ln(), sin(), cos(), tanh());
            math!(@software Float: round(), powf(exponent), atan2(other));
        }
    )*};
    (@hardware $ty:ident: $($name:ident($($argument:ident),*)),*) => {$(
        #[inline(always)]
        fn $name(self $(, $argument: Self)*) -> Self {
            #[cfg(target_arch = "nvptx64")]
            return core::$ty::math::$name(self $(, $argument)*);
            #[cfg(not(target_arch = "nvptx64"))]
            Float::$name(self $(, $argument)*)
        }
    )*};
    (@software $from:ident: $($name:ident($($argument:ident),*)),*) => {$(
        #[inline]
        fn $name(self $(, $argument: Self)*) -> Self {
            $from::$name(self $(, $argument)*)
        }
    )*};
}

math!(f32 f64);
