//! What the algebra takes as arguments.

use core::borrow::Borrow;

use crate::seal::Seal;
use crate::shape::ConstShape;
use crate::{Const, Element, Inline, Layout, Number, View};

/// A small tensor as an argument: an [`Inline`], a reference to one, or a host view of its shape.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a small tensor of `{T}` with the shape `{S}`",
    label = "needs an `Inline`, a reference to one, or a view with that constant shape",
    note = "nothing is broadcast by value: `&a + &b` is an expression, which broadcasts"
)]
pub trait AsInline<T: Element, S: ConstShape> {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    fn packed(&self) -> impl Borrow<Inline<T, S>>;
}

#[diagnostic::do_not_recommend]
impl<T: Element, S: ConstShape> AsInline<T, S> for Inline<T, S> {
    const SEAL: Seal = Seal;

    #[inline(always)]
    fn packed(&self) -> impl Borrow<Self> {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, S: ConstShape> AsInline<T, S> for &Inline<T, S> {
    const SEAL: Seal = Seal;

    #[inline(always)]
    fn packed(&self) -> impl Borrow<Inline<T, S>> {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, S: ConstShape, L: Layout> AsInline<T, S> for View<'_, T, S, L> {
    const SEAL: Seal = Seal;

    #[inline(always)]
    fn packed(&self) -> impl Borrow<Inline<T, S>> {
        Inline::from(*self)
    }
}

/// Copies a host view of constant shape.
impl<T: Element, S: ConstShape, L: Layout> From<View<'_, T, S, L>> for Inline<T, S> {
    #[inline(always)]
    fn from(view: View<'_, T, S, L>) -> Self {
        Self::from_fn(|index| view[index])
    }
}

/// What stands to the right of `*` or `/` when an [`Inline`] of `T` is on the left by value: one `T`.
#[diagnostic::on_unimplemented(
    message = "`*` and `/` take an `Inline` by value only with one `{T}`, not with `{Self}`",
    label = "not a `{T}`",
    note = "write `a.product(b)` for the matrix product, or `a.elementwise_product(b)`",
    note = "in generic code a constant is `T::of(0.5)`"
)]
pub trait Scale<T> {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    fn value(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Number> Scale<T> for T {
    const SEAL: Seal = Seal;

    #[inline(always)]
    fn value(self) -> T {
        self
    }
}

/// The right-hand side of `N` equations: the shape `[N]`, or `[N, K]` for `K` systems at once.
#[diagnostic::on_unimplemented(
    message = "the shape `{Self}` is no right-hand side for {N} equations",
    label = "needs a vector of {N} elements, or a matrix of {N} rows"
)]
pub trait HasRows<const N: usize>: ConstShape {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    const COLUMNS: usize;
}

#[diagnostic::do_not_recommend]
impl<const N: usize> HasRows<N> for (Const<N>,) {
    const SEAL: Seal = Seal;
    const COLUMNS: usize = 1;
}

#[diagnostic::do_not_recommend]
impl<const N: usize, const K: usize> HasRows<N> for (Const<N>, Const<K>) {
    const SEAL: Seal = Seal;
    const COLUMNS: usize = K;
}
