//! Rust's operators on expressions.

use core::ops;

use super::{Call, kinds};
use crate::element::for_each_dtype;
use crate::ops::expr::{Joined, NodeOf, ShapeOf};
use crate::ops::lazy::binary;
use crate::ops::node::{Binary, Constant, Node, Unary};
use crate::ops::{Expr, Lazy, Operand};
use crate::shape::rules::{self, prove};
use crate::shape::{Broadcast, ConstShape};
use crate::{
    Bits, Element, Host, Inline, Integer, Layout, Number, Shape, Space, Tensor, View, ViewMut,
};

macro_rules! binary {
    ([$($generics:tt)*] $ty:ty => $M:ty; $Trait:ident $method:ident $Bound:ident) => {
        impl<'a, 'b, T: Element, Rhs, $($generics)*> ops::$Trait<Rhs> for $ty
        where
            T: $Bound,
            Rhs: Operand<T, $M>,
            S: Broadcast<Rhs::Shape>,
        {
            type Output = Lazy<T, Joined<S, Rhs::Shape>, $M, Binary<Call<kinds::$Trait, T>, NodeOf<Self>, Rhs::Node>>;

            #[inline(always)]
            fn $method(self, rhs: Rhs) -> Self::Output {
                const { prove(rules::operands(S::OUTLINE, Rhs::Shape::OUTLINE)) };
                Lazy::new(binary(Call::NEW, self, rhs))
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
            type Output = Lazy<T, ShapeOf<Self>, $M, Unary<Call<kinds::$Trait, T>, NodeOf<Self>>>;

            #[inline(always)]
            fn $method(self) -> Self::Output {
                Lazy::new(Unary(Call::NEW, self.into_node()))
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

macro_rules! operator {
    ([$a:ident] $($row:tt)*) => { for_expressions!(unary, T; $($row)*); };
    ([$a:ident $b:ident] $($row:tt)*) => { for_expressions!(binary, T; $($row)*); };
}

macro_rules! operators {
    (operators {$($method:ident $Trait:ident($($argument:ident),+): $Bound:ident $bodies:tt)*} methods $methods:tt) => {
        $(operator!([$($argument)+] $Trait $method $Bound);)*
    };
}

super::function_rows!(operators);

// The orphan rule allows a number on the left only type by type, so a generic one goes on the right.
macro_rules! number_first {
    ([$($generics:tt)*] $ty:ty => $M:ty; $T:ty, $Trait:ident $method:ident) => {
        impl<'a, 'b, $($generics)*> ops::$Trait<$ty> for $T {
            type Output = Lazy<$T, S, $M, Binary<Call<kinds::$Trait, $T>, Constant<$T, $M>, NodeOf<$ty>>>;

            #[inline(always)]
            fn $method(self, rhs: $ty) -> Self::Output {
                Lazy::new(binary(Call::NEW, self, rhs))
            }
        }
    };
}

macro_rules! number {
    ($variant:ident, $T:ty, $accumulator:ty) => {
        for_expressions!(number_first, $T; $T, Add add);
        for_expressions!(number_first, $T; $T, Sub sub);
        for_expressions!(number_first, $T; $T, Mul mul);
        for_expressions!(number_first, $T; $T, Div div);
    };
}

for_each_dtype!(Number => number);
