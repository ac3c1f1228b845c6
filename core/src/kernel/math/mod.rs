//! The functions of expressions, on single floats.

mod approximate;

pub(crate) use approximate::approximate_rows;

use crate::element::math;
use crate::ops::map::{Kind, function_rows, kinds};
use crate::{Float, Scalar};

mod sealed {
    pub trait Sealed {}
    impl<T: crate::Float> Sealed for T {}
}

/// Gives a row's signature and body to `declare!` or `define!`.
macro_rules! method {
    ($emit:ident $docs:tt $name:ident $Kind:ident [$a:ident]) => {
        $emit!($docs [$name(self) -> Self] kinds::$Kind::of(self, self));
    };
    ($emit:ident $docs:tt $name:ident $Kind:ident [$a:ident $b:ident]) => {
        $emit!($docs [$name(self, other: Self) -> Self] kinds::$Kind::of(self, other));
    };
    ($emit:ident $docs:tt $name:ident $Kind:ident [$a:ident $b:ident i32]) => {
        $emit!($docs [$name(self, other: i32) -> Self] kinds::$Kind::of_mixed(self, other));
    };
    ($emit:ident $docs:tt $name:ident $Kind:ident [$a:ident] Mask) => {
        $emit!($docs [$name(self) -> bool] kinds::$Kind::of(self, self).get());
    };
    ($emit:ident $docs:tt $name:ident $Kind:ident [$a:ident $b:ident] Mask) => {
        $emit!($docs [$name(self, other: Self) -> bool] kinds::$Kind::of(self, other).get());
    };
}

macro_rules! declare {
    ([$(#[$doc:meta])*] [$($signature:tt)*] $body:expr) => {
        $(#[$doc])*
        fn $($signature)*;
    };
}

macro_rules! define {
    ($docs:tt [$($signature:tt)*] $body:expr) => {
        #[inline(always)]
        fn $($signature)* {
            $body
        }
    };
}

macro_rules! declare_approximate {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        fn $name(self) -> Self;
    )*};
}

macro_rules! define_approximate {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        #[inline(always)]
        fn $name(self) -> Self {
            Self::run_body::<approximate::bodies::$name>(self, self)
        }
    )*};
}

macro_rules! math {
    (operators $operators:tt methods {$(
        $(#[$doc:meta])*
        $name:ident $Kind:ident($($argument:ident $(: $Count:ident)?),+) $(-> $test:ident)?:
        $Bound:ident $(= $formula:literal)? { $($bodies:tt)* }
    )*}) => {
        /// The functions of expressions on one value of any [`Float`], with the same error bounds.
        ///
        /// On a GPU they use its own instructions. Half floats are computed in `f32`.
        ///
        /// Call them as `Math::sqrt(x)`. In generic code `x.sqrt()` is the method of `num_traits`,
        /// which is software on a GPU.
        ///
        /// The `_approx` forms take one or two of the GPU's approximate instructions, which may treat
        /// a subnormal `f32` argument or result as zero. For `f64`, and on the CPU, they are accurate.
        ///
        /// ```
        /// use tenspan::Float;
        /// use tenspan::kernel::Math;
        ///
        /// fn softplus<T: Float>(x: T) -> T {
        ///     Math::logaddexp(x, T::of(0.0))
        /// }
        ///
        /// assert_eq!(softplus(100.0f32), 100.0);
        /// ```
        // With `Float` as a supertrait, `x.sqrt()` would be ambiguous under the bound `T: Math`.
        #[expect(clippy::wrong_self_convention, reason = "all floats are `Copy`")]
        pub trait Math: sealed::Sealed {
            $(method!(declare [$(#[$doc])*] $name $Kind [$($argument $($Count)?)+] $($test)?);)*

            /// `x * factor + addend`, with no rounding of the product.
            fn mul_add(self, factor: Self, addend: Self) -> Self;
            /// [`pow`](Self::pow), under its name in `std`.
            fn powf(self, exponent: Self) -> Self;
            /// The exact `x % other`. On a GPU the operator itself rounds the quotient.
            fn fmod(self, other: Self) -> Self;

            approximate_rows!(declare_approximate);
        }

        impl<T: Float> Math for T {
            $(method!(define [] $name $Kind [$($argument $($Count)?)+] $($test)?);)*

            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                match size_of::<T>() {
                    8 => math::mul_add::<f64>(self.cast(), factor.cast(), addend.cast()).cast(),
                    _ => math::mul_add::<f32>(self.cast(), factor.cast(), addend.cast()).cast(),
                }
            }

            #[inline(always)]
            fn powf(self, exponent: Self) -> Self {
                kinds::Pow::of(self, exponent)
            }

            #[inline(always)]
            fn fmod(self, other: Self) -> Self {
                kinds::Rem::of(self, other)
            }

            approximate_rows!(define_approximate);
        }
    };
}

function_rows!(math);
