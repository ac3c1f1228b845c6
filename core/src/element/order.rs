//! Scalars as integers that compare alike, which a processor compares faster and with no NaN.

use num_traits::PrimInt;

use super::{Mask, for_each_dtype};

/// The integers that go with a size, which is given as an array of that many bytes.
pub trait Width {
    type Signed;
    /// Twice as wide, up to 64 bits.
    type WiderSigned;
    type WiderUnsigned;
}

macro_rules! widths {
    ($($bytes:literal: $signed:ty, $wider:ty, $unsigned:ty;)*) => {$(
        impl Width for [u8; $bytes] {
            type Signed = $signed;
            type WiderSigned = $wider;
            type WiderUnsigned = $unsigned;
        }
    )*};
}

widths! {
    1: i8, i16, u16;
    2: i16, i32, u32;
    4: i32, i64, u64;
    8: i64, i64, u64;
}

/// A scalar that is ordered as an integer of its size.
pub trait Keyed: Copy {
    /// That integer.
    type OrderKey: PrimInt + 'static;

    /// The key for finding the greatest value, or without `MAX` the least. A NaN always wins, and
    /// `-0.0` is less than `0.0`.
    fn to_order_key<const MAX: bool>(value: Self) -> Self::OrderKey;

    /// The value with this key.
    fn from_order_key<const MAX: bool>(key: Self::OrderKey) -> Self;

    /// As `to_order_key`, but the same for both zeros of a float, and for all NaNs.
    #[inline(always)]
    fn to_order_rank<const MAX: bool>(value: Self) -> Self::OrderKey {
        Self::to_order_key::<MAX>(value)
    }
}

macro_rules! integer {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        impl Keyed for $ty {
            type OrderKey = Self;

            #[inline(always)]
            fn to_order_key<const MAX: bool>(value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn from_order_key<const MAX: bool>(key: Self) -> Self {
                key
            }
        }
    };
}

macro_rules! float {
    ($variant:ident, $ty:ty, $accumulator:ty) => {
        const _: () = {
            type Key = <[u8; size_of::<$ty>()] as Width>::Signed;
            /// The number of NaNs with each sign. A type with no infinity names its NaN so.
            const NANS: Key = match Key::MAX - <$ty>::INFINITY.to_bits() as Key {
                0 => 1,
                count => count,
            };

            impl Keyed for $ty {
                type OrderKey = Key;

                // In the total order, NaNs lie at both ends. A shift wraps the losing ones around.
                #[inline(always)]
                fn to_order_key<const MAX: bool>(value: Self) -> Key {
                    let bits = value.to_bits() as Key;
                    let ordered = bits ^ (bits >> (Key::BITS - 1) & Key::MAX);
                    ordered.wrapping_sub(if MAX { NANS } else { -NANS })
                }

                #[inline(always)]
                fn from_order_key<const MAX: bool>(key: Key) -> Self {
                    let ordered = key.wrapping_add(if MAX { NANS } else { -NANS });
                    Self::from_bits((ordered ^ (ordered >> (Key::BITS - 1) & Key::MAX)) as _)
                }

                #[inline(always)]
                fn to_order_rank<const MAX: bool>(value: Self) -> Key {
                    let bits = value.to_bits() as Key;
                    match bits & Key::MAX {
                        size if size > Key::MAX - NANS && MAX => Key::MAX,
                        size if size > Key::MAX - NANS => Key::MIN,
                        size if bits < 0 => -size,
                        size => size,
                    }
                }
            }
        };
    };
}

for_each_dtype!(Integer => integer);
for_each_dtype!(Float => float);
for_each_dtype!(ByteFloat => float);

impl Keyed for Mask {
    type OrderKey = u8;

    #[inline(always)]
    fn to_order_key<const MAX: bool>(value: Self) -> u8 {
        value.get().into()
    }

    #[inline(always)]
    fn from_order_key<const MAX: bool>(key: u8) -> Self {
        Self::from(key != 0)
    }
}
