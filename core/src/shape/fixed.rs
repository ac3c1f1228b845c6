//! Shapes that can size an array.

use super::{Const, Dim, Shape, Unit};
use crate::element::Element;

pub trait Length: Dim {}
impl<const N: usize> Length for Const<N> {}
impl Length for Unit {}

/// A shape made of [`Const`] and [`Unit`] alone, as an [`Inline`](crate::Inline) tensor needs.
#[diagnostic::on_unimplemented(
    message = "the shape `{Self}` cannot size an array",
    label = "each extent must be a plain constant",
    note = "`into_shape` turns a computed extent into one, and `try_into_shape` a run-time extent"
)]
pub trait ConstShape: Shape {
    /// Nested arrays of this shape: `[[T; 3]; 2]` for `shape![2, 3]`.
    type Array<T: Element>: Element;
}

macro_rules! nested {
    ($T:ident;) => { $T };
    ($T:ident; $head:ident $($tail:ident)*) => { $head::Array<nested!($T; $($tail)*)> };
}

macro_rules! shapes {
    ($([$($D:ident)*])*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($D: Length),*> ConstShape for ($($D,)*) {
            type Array<T: Element> = nested!(T; $($D)*);
        }
    )*};
}

shapes!([] [A] [A B] [A B C] [A B C D] [A B C D E] [A B C D E F] [A B C D E F G] [A B C D E F G H]);
