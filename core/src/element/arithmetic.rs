//! The result of each operation on single values. Device kernels follow the same rules.

use half::{bf16, f16};
use num_traits::Float;

use super::Mask;
use super::branchless;
#[cfg(not(target_arch = "nvptx64"))]
use super::branchless::Half;
#[cfg(target_arch = "nvptx64")]
use super::nvptx::Half;

/// An operation on one value that keeps its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after the methods of `Expr`")]
pub enum UnaryOp {
    Neg,
    Not,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Sigmoid,
    Sin,
    Cos,
    Floor,
    Ceil,
    Round,
}

/// An operation on two values of one type that keeps the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after the operators and the methods of `Expr`")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Pow,
    Min,
    Max,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

/// A comparison of two values of one type, which gives a [`Mask`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after the methods of `PartialOrd`")]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    /// Compares as Rust does: with a NaN, only `Ne` holds.
    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
        }
    }
}

mod sealed {
    pub trait Sealed {}
}

/// Operations on single values. Callers pass a constant `op`, so each `match` folds away.
///
/// The bounds on the expression methods keep an operation from a type that lacks it.
#[expect(missing_docs, reason = "an internal interface")]
pub trait Arithmetic: Copy + sealed::Sealed {
    fn unary(self, op: UnaryOp) -> Self;
    fn binary(self, op: BinaryOp, other: Self) -> Self;

    // A cast widens without loss to one of four types, then narrows once.
    fn convert<U: Arithmetic>(self) -> U;
    fn narrow_i64(value: i64) -> Self;
    fn narrow_u64(value: u64) -> Self;
    fn narrow_f32(value: f32) -> Self;
    fn narrow_f64(value: f64) -> Self;
}

macro_rules! narrowing {
    (|$value:ident| $body:expr) => {
        narrowing!(@ narrow_i64 i64, narrow_u64 u64, narrow_f32 f32, narrow_f64 f64; $value $body);
    };
    (@ $($name:ident $from:ty),*; $value:ident $body:expr) => {$(
        #[inline(always)]
        fn $name($value: $from) -> Self {
            $body
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty),* => $narrow:ident, $abs:expr) => {$(
        impl sealed::Sealed for $ty {}
        impl Arithmetic for $ty {
            #[inline(always)]
            fn unary(self, op: UnaryOp) -> Self {
                match op {
                    UnaryOp::Neg => self.wrapping_neg(),
                    UnaryOp::Not => !self,
                    UnaryOp::Abs => $abs(self),
                    _ => unreachable!("not an operation on integers"),
                }
            }

            #[inline(always)]
            fn binary(self, op: BinaryOp, other: Self) -> Self {
                match op {
                    BinaryOp::Add => self.wrapping_add(other),
                    BinaryOp::Sub => self.wrapping_sub(other),
                    BinaryOp::Mul => self.wrapping_mul(other),
                    BinaryOp::Div | BinaryOp::Rem if other == 0 => 0,
                    BinaryOp::Div => self.wrapping_div(other),
                    BinaryOp::Rem => self.wrapping_rem(other),
                    BinaryOp::Min => Ord::min(self, other),
                    BinaryOp::Max => Ord::max(self, other),
                    BinaryOp::And => self & other,
                    BinaryOp::Or => self | other,
                    BinaryOp::Xor => self ^ other,
                    BinaryOp::Shl => self.wrapping_shl(other as u32),
                    BinaryOp::Shr => self.wrapping_shr(other as u32),
                    BinaryOp::Pow => unreachable!("not an operation on integers"),
                }
            }

            #[inline(always)]
            fn convert<U: Arithmetic>(self) -> U {
                U::$narrow(self.into())
            }

            narrowing!(@ narrow_i64 i64, narrow_u64 u64; value value as Self);
            narrowing!(@ narrow_f32 f32, narrow_f64 f64; value branchless::saturate!(value));
        }
    )*};
}

integers!(i8, i16, i32, i64 => narrow_i64, Self::wrapping_abs);
integers!(u8, u16, u32, u64 => narrow_u64, core::convert::identity);

macro_rules! floats {
    ($($ty:ty => $narrow:ident $exp:path),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Arithmetic for $ty {
            #[inline(always)]
            fn unary(self, op: UnaryOp) -> Self {
                match op {
                    UnaryOp::Neg => -self,
                    UnaryOp::Abs => Float::abs(self),
                    UnaryOp::Sqrt => Float::sqrt(self),
                    UnaryOp::Exp => $exp(self),
                    UnaryOp::Ln => Float::ln(self),
                    UnaryOp::Tanh => Float::tanh(self),
                    UnaryOp::Sigmoid => 1.0 / (1.0 + $exp(-self)),
                    UnaryOp::Sin => Float::sin(self),
                    UnaryOp::Cos => Float::cos(self),
                    UnaryOp::Floor => Float::floor(self),
                    UnaryOp::Ceil => Float::ceil(self),
                    UnaryOp::Round => Float::round(self),
                    UnaryOp::Not => unreachable!("not an operation on floats"),
                }
            }

            #[inline(always)]
            fn binary(self, op: BinaryOp, other: Self) -> Self {
                match op {
                    BinaryOp::Add => self + other,
                    BinaryOp::Sub => self - other,
                    BinaryOp::Mul => self * other,
                    BinaryOp::Div => self / other,
                    BinaryOp::Rem => self % other,
                    BinaryOp::Pow => Float::powf(self, other),
                    BinaryOp::Min => if self <= other || self.is_nan() { self } else { other },
                    BinaryOp::Max => if self >= other || self.is_nan() { self } else { other },
                    _ => unreachable!("not an operation on floats"),
                }
            }

            #[inline(always)]
            fn convert<U: Arithmetic>(self) -> U {
                U::$narrow(self)
            }

            narrowing!(|value| value as Self);
        }
    )*};
}

floats!(f32 => narrow_f32 branchless::exp, f64 => narrow_f64 Float::exp);

// Each operation on a half float is done in `f32` and rounded once.
macro_rules! halves {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Arithmetic for $ty {
            #[inline(always)]
            fn unary(self, op: UnaryOp) -> Self {
                self.convert::<f32>().unary(op).convert()
            }

            #[inline(always)]
            fn binary(self, op: BinaryOp, other: Self) -> Self {
                self.convert::<f32>().binary(op, other.convert()).convert()
            }

            #[inline(always)]
            fn convert<U: Arithmetic>(self) -> U {
                U::narrow_f32(self.widen())
            }

            narrowing!(|value| Self::nearest(value as f32));
        }
    )*};
}

halves!(f16, bf16);

impl sealed::Sealed for Mask {}
impl Arithmetic for Mask {
    #[inline(always)]
    fn unary(self, op: UnaryOp) -> Self {
        match op {
            UnaryOp::Not => Self::from(!self.get()),
            _ => unreachable!("not an operation on masks"),
        }
    }

    #[inline(always)]
    fn binary(self, op: BinaryOp, other: Self) -> Self {
        Self::from(match op {
            BinaryOp::And | BinaryOp::Min => self.get() & other.get(),
            BinaryOp::Or | BinaryOp::Max => self.get() | other.get(),
            BinaryOp::Xor => self.get() ^ other.get(),
            _ => unreachable!("not an operation on masks"),
        })
    }

    #[inline(always)]
    fn convert<U: Arithmetic>(self) -> U {
        U::narrow_u64(self.get().into())
    }

    narrowing!(|value| Self::from(!num_traits::Zero::is_zero(&value)));
}
