//! Casts between scalars, and how each class of scalar runs a function's body.

use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingNeg, WrappingSub};

use super::branchless;
#[cfg(not(target_arch = "nvptx64"))]
pub(super) use super::branchless::Half;
#[cfg(target_arch = "nvptx64")]
pub(super) use super::nvptx::Half;
use super::order::Width;
use super::{Mask, Real, Scalar, for_each_dtype};

/// An integer, as a function's body sees it.
pub trait Whole: Scalar + PrimInt + WrappingAdd + WrappingSub + WrappingMul + WrappingNeg {}

/// What a function of one or two values computes on the host. One of one value ignores the second.
///
/// The bounds on the expression methods keep a function from a class that it has no body for.
pub trait Body {
    /// Whether the sign of a NaN counts, which a GPU drops when it widens an `f16`.
    const READS_SIGNS: bool = false;

    /// Half floats are computed in `f32` and rounded once.
    fn float<T: Real>(_: T, _: T) -> T {
        unreachable!("not a function of floats")
    }

    /// A mask is computed as 0 or 1, and the lowest bit of the result counts.
    fn integer<T: Whole>(_: T, _: T) -> T {
        unreachable!("not a function of integers")
    }
}

mod sealed {
    pub trait Sealed {}
}

/// Operations on single values.
pub trait Arithmetic: Copy + sealed::Sealed {
    /// The narrowest type that holds the sum of a few hundred values.
    type SumPart: Scalar;
    /// The type that holds the sum of any number.
    type SumTotal: Scalar;

    fn run_body<B: Body>(a: Self, b: Self) -> Self;

    /// Whether the body gives anything but zero.
    #[inline(always)]
    fn test_body<B: Body>(a: Self, b: Self) -> Mask {
        Self::run_body::<B>(a, b).convert()
    }

    // A cast widens without loss to one of five types, then narrows once.
    fn convert<U: Arithmetic>(self) -> U;
    /// From an integer of at most 16 bits.
    #[inline(always)]
    fn narrow_short(value: i32) -> Self {
        Self::narrow_i64(value.into())
    }
    fn narrow_i64(value: i64) -> Self;
    fn narrow_u64(value: u64) -> Self;
    fn narrow_f32(value: f32) -> Self;
    fn narrow_f64(value: f64) -> Self;
}

/// An `f32` that rounds to a half float as `value` itself would.
///
/// An inexact result gets an odd last digit, so that it is never taken for a tie.
#[inline(always)]
pub fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (size, nearest_size) = (value.abs(), f64::from(nearest.abs()));
    let (above, below) = (u32::from(nearest_size > size), u32::from(nearest_size < size));
    f32::from_bits((nearest.to_bits() - above) | above | below)
}

/// An `f64` that rounds to a half float as `value` itself would.
#[inline(always)]
fn shorten(value: u64) -> f64 {
    const LOW: u64 = (1 << 11) - 1;
    let sticky = ((value & LOW) + LOW) & (LOW + 1);
    (if value >> f64::MANTISSA_DIGITS == 0 { value } else { value & !LOW | sticky }) as f64
}

macro_rules! narrowing {
    (|$value:ident| $body:expr) => {
        narrowing!(narrow_i64 i64, narrow_u64 u64, narrow_f32 f32, narrow_f64 f64: |$value| $body);
    };
    ($($name:ident $from:ty),*: |$value:ident| $body:expr) => {$(
        #[inline(always)]
        fn $name($value: $from) -> Self {
            $body
        }
    )*};
}

macro_rules! integer {
    ($ty:ty, $total:ty, $Part:ident, $narrow:ident) => {
        impl sealed::Sealed for $ty {}
        impl Whole for $ty {}
        impl Arithmetic for $ty {
            type SumPart = <[u8; size_of::<$ty>()] as Width>::$Part;
            type SumTotal = $total;

            #[inline(always)]
            fn run_body<B: Body>(a: Self, b: Self) -> Self {
                B::integer(a, b)
            }

            #[inline(always)]
            fn convert<U: Arithmetic>(self) -> U {
                match size_of::<Self>() {
                    ..=2 => U::narrow_short(self as i32),
                    _ => U::$narrow(self.into()),
                }
            }

            narrowing!(narrow_i64 i64, narrow_u64 u64: |value| value as Self);
            narrowing!(narrow_f32 f32, narrow_f64 f64: |value| branchless::saturate!(value));
        }
    };
}

macro_rules! signed {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        integer!($ty, $accumulator, WiderSigned, narrow_i64);
    };
}

macro_rules! unsigned {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        integer!($ty, $accumulator, WiderUnsigned, narrow_u64);
    };
}

macro_rules! full_float {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        impl sealed::Sealed for $ty {}
        impl Arithmetic for $ty {
            type SumPart = Self;
            type SumTotal = f64;

            #[inline(always)]
            fn run_body<B: Body>(a: Self, b: Self) -> Self {
                B::float(a, b)
            }

            #[inline(always)]
            fn convert<U: Arithmetic>(self) -> U {
                match size_of::<Self>() {
                    4 => U::narrow_f32(self as f32),
                    _ => U::narrow_f64(self as f64),
                }
            }

            narrowing!(|value| value as Self);
        }
    };
}

/// A narrow float as an argument of a body.
macro_rules! widened {
    ($value:ident for $B:ident) => {
        if cfg!(target_arch = "nvptx64") && $B::READS_SIGNS {
            let sign = u32::from($value.to_bits()) << (32 - 8 * size_of::<Self>());
            $value.widen().copysign(f32::from_bits(sign))
        } else {
            $value.widen()
        }
    };
}

macro_rules! half_float {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        impl sealed::Sealed for $ty {}
        impl Arithmetic for $ty {
            type SumPart = f32;
            type SumTotal = f64;

            #[inline(always)]
            fn run_body<B: Body>(a: Self, b: Self) -> Self {
                Self::nearest(B::float(widened!(a for B), widened!(b for B)))
            }

            #[inline(always)]
            fn test_body<B: Body>(a: Self, b: Self) -> Mask {
                f32::test_body::<B>(widened!(a for B), widened!(b for B))
            }

            #[inline(always)]
            fn convert<U: Arithmetic>(self) -> U {
                U::narrow_f32(self.widen())
            }

            narrowing!(narrow_short i32, narrow_f32 f32: |value| Self::nearest(value as f32));
            narrowing!(narrow_f64 f64: |value| Self::nearest(round_to_odd(value)));
            narrowing!(narrow_u64 u64: |value| Self::narrow_f64(shorten(value)));
            narrowing!(narrow_i64 i64: |value| {
                Self::narrow_f64(shorten(value.unsigned_abs()).copysign(value as f64))
            });
        }
    };
}

for_each_dtype!(Signed => signed);
for_each_dtype!(Unsigned => unsigned);
for_each_dtype!(FullFloat => full_float);
for_each_dtype!(HalfFloat => half_float);
for_each_dtype!(ByteFloat => half_float);

impl sealed::Sealed for Mask {}
impl Arithmetic for Mask {
    type SumPart = u16;
    type SumTotal = u64;

    #[inline(always)]
    fn run_body<B: Body>(a: Self, b: Self) -> Self {
        Self::from(B::integer::<u8>(a.convert(), b.convert()) & 1 == 1)
    }

    #[inline(always)]
    fn convert<U: Arithmetic>(self) -> U {
        U::narrow_short(self.get().into())
    }

    narrowing!(|value| Self::from(!num_traits::Zero::is_zero(&value)));
}
