//! A truth value in the type system, which picks one of two types.

use crate::layout::Layout;
use crate::shape::{Dim, Shape};

/// [`Yes`] or [`No`]. Each kind of type has its own `if`, so that the result keeps its bound.
pub trait Choice {
    type And<B: Choice>: Choice;
    type Dim<A: Dim, B: Dim>: Dim;
    type Shape<A: Shape, B: Shape>: Shape;
    type Layout<A: Layout, B: Layout>: Layout;
}

pub enum Yes {}
pub enum No {}

impl Choice for Yes {
    type And<B: Choice> = B;
    type Dim<A: Dim, B: Dim> = A;
    type Shape<A: Shape, B: Shape> = A;
    type Layout<A: Layout, B: Layout> = A;
}

impl Choice for No {
    type And<B: Choice> = No;
    type Dim<A: Dim, B: Dim> = B;
    type Shape<A: Shape, B: Shape> = B;
    type Layout<A: Layout, B: Layout> = B;
}
