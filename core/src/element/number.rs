//! The kinds of scalar that generic code names as bounds.

use core::fmt::{Debug, Display};

use super::{Arithmetic, DType, Element, Keyed, for_each_dtype};

/// A number, an 8-bit float or a [`Mask`](crate::Mask): an element that can be cast and compared.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number or a `Mask`")]
pub trait Scalar: Element + Arithmetic + Keyed + PartialOrd + Default + Debug + Display {
    /// Converts as `as` does. To a narrow float it rounds once, and non-zero is a true mask.
    #[inline(always)]
    fn cast<U: Scalar>(self) -> U {
        self.convert()
    }
}

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one of tenspan's numbers",
    note = "cast it first: they are `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32` and `f64`"
)]
pub trait Number: Scalar + num_traits::Num + num_traits::Bounded {
    /// The type in which sums are taken: `f32` for the half floats, 64 bits for integers.
    type Accumulator: Number<Accumulator = Self::Accumulator>;

    /// A constant in generic code: `T::of(0.5)`. A float type rounds it to the nearest value, and
    /// takes infinities and NaN as they are. To saturate or truncate, use [`cast`](Scalar::cast).
    ///
    /// # Panics
    ///
    /// If the value lies outside the type's range, or is a fraction or NaN and the type an integer.
    #[track_caller]
    fn of(value: f64) -> Self;
}

/// An integer or a [`Mask`](crate::Mask): an element with `&`, `|`, `^` and `!`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer or a `Mask`")]
pub trait Bits: Scalar {}

/// `i8` to `i64` and `u8` to `u64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one of tenspan's integers",
    note = "they are `i8` to `i64` and `u8` to `u64`"
)]
pub trait Integer: Number + Bits + num_traits::PrimInt {}

/// `f16`, `bf16`, `f32` and `f64`. The accumulator of a float is a float.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a float", note = "cast it first")]
pub trait Float: Number<Accumulator = <Self as Float>::Wide> + num_traits::Float {
    /// The accumulator again, under a bound that a supertrait cannot state.
    #[doc(hidden)]
    type Wide: Float<Wide = Self::Wide>;
}

macro_rules! scalar {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        // SAFETY: a fixed-width number, or a transparent wrapper of one, has no padding and no
        // invalid value.
        #[diagnostic::do_not_recommend]
        unsafe impl Element for $ty {
            const DTYPE: DType = DType::$variant;
        }
        #[diagnostic::do_not_recommend]
        impl Scalar for $ty {}
    };
}

macro_rules! bits {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        #[diagnostic::do_not_recommend]
        impl Bits for $ty {}
    };
}

macro_rules! number {
    ($ty:ty, $accumulator:ty, |$value:ident| $fits:expr) => {
        #[diagnostic::do_not_recommend]
        impl Number for $ty {
            type Accumulator = $accumulator;

            #[inline(always)]
            fn of($value: f64) -> Self {
                if $fits { $value.cast() } else { does_not_fit($value, Self::DTYPE) }
            }
        }
    };
}

macro_rules! integer {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        // The greatest 64-bit integers round up to the first float that is too large.
        number!($ty, $accumulator, |value| {
            value as Self as f64 == value && value < Self::MAX as f64 + 1.0
        });
        #[diagnostic::do_not_recommend]
        impl Integer for $ty {}
    };
}

macro_rules! half_float {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        // The check converts nothing: a GPU converts in assembly, which the compiler cannot fold.
        number!($ty, $accumulator, |value| {
            const MAX: f64 = <$ty>::MAX.to_f64_const();
            const STEP: f64 = MAX - <$ty>::from_bits(<$ty>::MAX.to_bits() - 1).to_f64_const();
            value.abs() < MAX + STEP / 2.0 || !value.is_finite()
        });
    };
}

macro_rules! full_float {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        number!($ty, $accumulator, |value| value.cast::<Self>().is_finite() || !value.is_finite());
    };
}

macro_rules! float {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        #[diagnostic::do_not_recommend]
        impl Float for $ty {
            type Wide = $accumulator;
        }
    };
}

for_each_dtype!(Scalar => scalar);
for_each_dtype!(Bits => bits);
for_each_dtype!(Integer => integer);
for_each_dtype!(HalfFloat => half_float);
for_each_dtype!(FullFloat => full_float);
for_each_dtype!(Float => float);

#[cold]
#[track_caller]
fn does_not_fit(value: f64, dtype: DType) -> ! {
    panic!("of: the constant {value:?} does not fit in {dtype}")
}
