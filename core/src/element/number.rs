//! The kinds of scalar that generic code names as bounds.

use core::fmt::{Debug, Display};

use half::{bf16, f16};

use super::{Arithmetic, DType, Element, Mask};

/// A number or a [`Mask`]: an element that can be cast and compared.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number or a `Mask`")]
pub trait Scalar: Element + Arithmetic + PartialOrd + Default + Debug + Display {
    /// Converts as `as` does, and to `f16` and `bf16` through `f32`. Non-zero is a true mask.
    #[inline(always)]
    fn cast<U: Scalar>(self) -> U {
        self.convert()
    }
}

/// An integer or a float.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number", note = "cast it first")]
pub trait Number: Scalar + num_traits::Num + num_traits::Bounded {
    /// The type in which sums are taken: `f32` for the half floats, 64 bits for integers.
    type Accumulator: Number<Accumulator = Self::Accumulator>;

    /// A constant in generic code: `T::of(0.5)`.
    #[inline(always)]
    fn of(value: f64) -> Self {
        value.convert()
    }
}

/// An integer or a [`Mask`]: an element with `&`, `|`, `^` and `!`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer or a `Mask`")]
pub trait Bits: Scalar {}

/// `i8` to `i64` and `u8` to `u64`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer")]
pub trait Integer: Number + Bits + num_traits::PrimInt {}

/// `f16`, `bf16`, `f32` and `f64`. The accumulator of a float is a float.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a float", note = "cast it first")]
pub trait Float: Number<Accumulator = <Self as Float>::Wide> + num_traits::Float {
    /// The accumulator again, under a bound that a supertrait cannot state.
    #[doc(hidden)]
    type Wide: Float<Wide = Self::Wide>;
}

macro_rules! scalars {
    ($($ty:ty: $dtype:ident),*) => {$(
        // SAFETY: a fixed-width number, or a transparent wrapper of one, has no padding and no
        // invalid value.
        #[diagnostic::do_not_recommend]
        unsafe impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }
        #[diagnostic::do_not_recommend]
        impl Scalar for $ty {}
    )*};
}

scalars!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
scalars!(f16: F16, bf16: BF16, f32: F32, f64: F64, Mask: Mask);

macro_rules! integers {
    ($($ty:ty),* => $accumulator:ty) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $ty {
            type Accumulator = $accumulator;
        }
        #[diagnostic::do_not_recommend]
        impl Bits for $ty {}
        #[diagnostic::do_not_recommend]
        impl Integer for $ty {}
    )*};
}

integers!(i8, i16, i32, i64 => i64);
integers!(u8, u16, u32, u64 => u64);

#[diagnostic::do_not_recommend]
impl Bits for Mask {}

macro_rules! floats {
    ($($ty:ty),* => $accumulator:ty) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $ty {
            type Accumulator = $accumulator;
        }
        #[diagnostic::do_not_recommend]
        impl Float for $ty {
            type Wide = $accumulator;
        }
    )*};
}

floats!(f16, bf16, f32 => f32);
floats!(f64 => f64);
