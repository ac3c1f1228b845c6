//! An axis that has been found in a shape, and the types that it picks.

use super::list::{Fill, Head, Join, Prepend, Tail};
use super::{Axis, Dim, DynAxis, Shape};
use crate::choice::{Choice, No, Yes};

pub trait Position {
    /// `None` for an axis that is chosen at run time.
    const INDEX: Option<usize>;
    type IsFirst: Choice;
    type IsSecond: Choice;
    /// The extent or stride of `S` on this axis.
    type At<S: Shape>: Dim;
    /// `S` with the axes `New` in place of this one.
    type Splice<S: Shape, New: Shape>: Shape;
    /// `S` with the axis `D` before this one.
    type Insert<S: Shape, D: Dim>: Shape;
}

/// A position that is known at compile time.
#[diagnostic::on_unimplemented(message = "this operation needs an axis known at compile time")]
pub trait Fixed: Position {
    const NUMBER: usize;
    type Number: typenum::Unsigned;
    type Before<S: Shape>: Shape;
    type After<S: Shape>: Shape;
}

pub type At<X, S> = <X as Position>::At<S>;
pub type Splice<X, S, New> = <X as Position>::Splice<S, New>;
pub type Insert<X, S, D> = <X as Position>::Insert<S, D>;
pub type Before<X, S> = <X as Fixed>::Before<S>;
pub type After<X, S> = <X as Fixed>::After<S>;

impl Position for Axis<0> {
    const INDEX: Option<usize> = Some(0);
    type IsFirst = Yes;
    type IsSecond = No;
    type At<S: Shape> = Head<S>;
    type Splice<S: Shape, New: Shape> = Join<New, Tail<S>>;
    type Insert<S: Shape, D: Dim> = Prepend<D, S>;
}

impl Fixed for Axis<0> {
    const NUMBER: usize = 0;
    type Number = typenum::U0;
    type Before<S: Shape> = ();
    type After<S: Shape> = Tail<S>;
}

macro_rules! positions {
    ($($index:literal $number:ident after $previous:literal),*) => {$(
        impl Position for Axis<$index> {
            const INDEX: Option<usize> = Some($index);
            type IsFirst = No;
            type IsSecond = <Axis<$previous> as Position>::IsFirst;
            type At<S: Shape> = At<Axis<$previous>, Tail<S>>;
            type Splice<S: Shape, New: Shape> = Prepend<Head<S>, Splice<Axis<$previous>, Tail<S>, New>>;
            type Insert<S: Shape, D: Dim> = Prepend<Head<S>, Insert<Axis<$previous>, Tail<S>, D>>;
        }

        impl Fixed for Axis<$index> {
            const NUMBER: usize = $index;
            type Number = typenum::$number;
            type Before<S: Shape> = Prepend<Head<S>, Before<Axis<$previous>, Tail<S>>>;
            type After<S: Shape> = After<Axis<$previous>, Tail<S>>;
        }
    )*};
}

positions!(
    1 U1 after 0, 2 U2 after 1, 3 U3 after 2, 4 U4 after 3, 5 U5 after 4, 6 U6 after 5, 7 U7 after 6
);

// Any axis may be the one that changed, so only the rank of the result is known.
impl<const RANK: usize> Position for DynAxis<RANK> {
    const INDEX: Option<usize> = None;
    type IsFirst = No;
    type IsSecond = No;
    type At<S: Shape> = usize;
    type Splice<S: Shape, New: Shape> = Fill<Join<New, Tail<S>>, usize>;
    type Insert<S: Shape, D: Dim> = Fill<Prepend<D, S>, usize>;
}

/// The number of the axis that `axis` was found at.
#[inline(always)]
pub fn number<X: Position>(axis: impl super::AxisArg) -> usize {
    match X::INDEX {
        Some(index) => index,
        None => axis.chosen()[0],
    }
}
