//! Rust's operators on expressions.

use core::ops;

use half::{bf16, f16};

use super::expr::{Joined, NodeOf, ShapeOf};
use super::lazy::pair;
use super::lower::Node;
use super::node::{self, Binary, Constant, Unary};
use super::{Expr, Lazy, Operand};
use crate::shape::rules::{self, prove};
use crate::shape::{Broadcast, ConstShape};
use crate::{
    Bits, Element, Host, Inline, Integer, Layout, Number, Shape, Space, Tensor, View, ViewMut,
};

macro_rules! binary {
    ([$($generics:tt)*] $ty:ty => $M:ty; $Trait:ident $method:ident $Kind:ident $Bound:ident) => {
        impl<'a, 'b, T: Element, Rhs, $($generics)*> ops::$Trait<Rhs> for $ty
        where
            T: $Bound,
            Rhs: Operand<T, $M>,
            S: Broadcast<Rhs::Shape>,
        {
            type Output = Lazy<T, Joined<S, Rhs::Shape>, $M, Binary<node::$Kind, NodeOf<Self>, Rhs::Node>>;

            #[inline(always)]
            fn $method(self, rhs: Rhs) -> Self::Output {
                const { prove(rules::operands(S::OUTLINE, Rhs::Shape::OUTLINE)) };
                Lazy::new(Binary(pair(self, rhs), node::$Kind))
            }
        }
    };
}

macro_rules! unary {
    ([$($generics:tt)*] $ty:ty => $M:ty; $Trait:ident $method:ident $Bound:ident) => {
        impl<'a, 'b, T: Element, $($generics)*> ops::$Trait for $ty
        where
            T: $Bound,
        {
            type Output = Lazy<T, ShapeOf<Self>, $M, Unary<node::$Trait, NodeOf<Self>>>;

            #[inline(always)]
            fn $method(self) -> Self::Output {
                Lazy::new(Unary(self.into_node(), node::$Trait))
            }
        }
    };
}

/// Calls `$each!` for every kind of expression whose elements are `$T`.
macro_rules! for_expressions {
    ($each:ident, $T:ty; $($arguments:tt)*) => {
        $each!([S: Shape, M: Space, N: Node<Element = $T, Memory = M>] Lazy<$T, S, M, N> => M; $($arguments)*);
        $each!([S: Shape, L: Layout, M: Space] View<'a, $T, S, L, M> => M; $($arguments)*);
        $each!([S: Shape, L: Layout, M: Space] &'a ViewMut<'b, $T, S, L, M> => M; $($arguments)*);
        $each!([S: Shape, L: Layout, M: Space] &'a Tensor<$T, S, M, L> => M; $($arguments)*);
        $each!([S: ConstShape] &'a Inline<$T, S> => Host; $($arguments)*);
    };
}

for_expressions!(binary, T; Add add Add Number);
for_expressions!(binary, T; Sub sub Sub Number);
for_expressions!(binary, T; Mul mul Mul Number);
for_expressions!(binary, T; Div div Div Number);
for_expressions!(binary, T; Rem rem Rem Number);
for_expressions!(binary, T; BitAnd bitand And Bits);
for_expressions!(binary, T; BitOr bitor Or Bits);
for_expressions!(binary, T; BitXor bitxor Xor Bits);
for_expressions!(binary, T; Shl shl Shl Integer);
for_expressions!(binary, T; Shr shr Shr Integer);
for_expressions!(unary, T; Neg neg Number);
for_expressions!(unary, T; Not not Bits);

// The orphan rule allows a number on the left only type by type, so a generic one goes on the right.
macro_rules! number_first {
    ([$($generics:tt)*] $ty:ty => $M:ty; $T:ty, $Trait:ident $method:ident) => {
        impl<'a, 'b, $($generics)*> ops::$Trait<$ty> for $T {
            type Output = Lazy<$T, S, $M, Binary<node::$Trait, Constant<$T, $M>, NodeOf<$ty>>>;

            #[inline(always)]
            fn $method(self, rhs: $ty) -> Self::Output {
                Lazy::new(Binary(pair(self, rhs), node::$Trait))
            }
        }
    };
}

macro_rules! numbers {
    ($($T:ty),*) => {$(
        for_expressions!(number_first, $T; $T, Add add);
        for_expressions!(number_first, $T; $T, Sub sub);
        for_expressions!(number_first, $T; $T, Mul mul);
        for_expressions!(number_first, $T; $T, Div div);
    )*};
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);
