//! A truth value in the type system, which picks one of two types.

use crate::layout::Layout;
use crate::shape::computed::Arithmetic;
use crate::shape::list::Prepend;
use crate::shape::{Computed, Dim, Shape};

/// [`Yes`] or [`No`]. Each kind of type has its own `if`, so that the result keeps its bound.
///
/// Types that nest pass their inner part once. Written in both branches, it would double at each axis.
pub trait Choice {
    type Dim<A: Dim, B: Dim>: Dim;
    type Layout<A: Layout, B: Layout>: Layout;
    /// `S`, with `D` before it if this is `Yes`.
    type Prepend<D: Dim, S: Shape>: Shape;
    /// `O` of `A` and `B` if this is `Yes` and `B` is constant, and otherwise a run-time extent.
    type Compute<O: Arithmetic, A: Dim, B: Dim>: Dim;
}

pub enum Yes {}
pub enum No {}

impl Choice for Yes {
    type Dim<A: Dim, B: Dim> = A;
    type Layout<A: Layout, B: Layout> = A;
    type Prepend<D: Dim, S: Shape> = Prepend<D, S>;
    type Compute<O: Arithmetic, A: Dim, B: Dim> =
        <B::IsStatic as Choice>::Dim<Computed<O::Formula<A, B>>, usize>;
}

impl Choice for No {
    type Dim<A: Dim, B: Dim> = B;
    type Layout<A: Layout, B: Layout> = B;
    type Prepend<D: Dim, S: Shape> = S;
    type Compute<O: Arithmetic, A: Dim, B: Dim> = usize;
}
