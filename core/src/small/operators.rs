//! Operators with an `Inline` on the left by value. With a reference there, they build expressions.

use core::borrow::Borrow;
use core::ops;

use half::{bf16, f16};

use super::scalars::{self, each, pairs};
use super::{AsInline, Scale};
use crate::shape::ConstShape;
use crate::{Inline, Number};

macro_rules! operators {
    ($($Trait:ident $method:ident $Assign:ident $assign:ident, $Rhs:path, |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Number, S: ConstShape, Rhs: $Rhs> ops::$Trait<Rhs> for Inline<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Rhs) -> Self {
                let $a = &self;
                $body
            }
        }

        impl<T: Number, S: ConstShape, Rhs: $Rhs> ops::$Assign<Rhs> for Inline<T, S> {
            #[inline(always)]
            fn $assign(&mut self, other: Rhs) {
                *self = ops::$Trait::$method(*self, other);
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign, AsInline<T, S>, |a, b| pairs(a, b.packed().borrow(), scalars::add);
    Sub sub SubAssign sub_assign, AsInline<T, S>, |a, b| pairs(a, b.packed().borrow(), scalars::sub);
    Mul mul MulAssign mul_assign, Scale<T>, |a, b| scale(a, b.value(), scalars::mul);
    Div div DivAssign div_assign, Scale<T>, |a, b| scale(a, b.value(), scalars::div);
}

#[inline(always)]
fn scale<T: Number, S: ConstShape>(
    values: &Inline<T, S>,
    by: T,
    op: impl Fn(T, T) -> T,
) -> Inline<T, S> {
    each(values, |value| op(value, by))
}

impl<T: Number, S: ConstShape> ops::Neg for Inline<T, S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        each(&self, scalars::neg)
    }
}

// The orphan rule allows a number on the left only type by type.
macro_rules! number_first {
    ($($T:ty),*) => {$(
        impl<S: ConstShape> ops::Mul<Inline<$T, S>> for $T {
            type Output = Inline<$T, S>;

            #[inline(always)]
            fn mul(self, values: Inline<$T, S>) -> Inline<$T, S> {
                values * self
            }
        }
    )*};
}

number_first!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);
