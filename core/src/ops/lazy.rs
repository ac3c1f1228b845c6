//! The value of an expression that has not run yet, and what can be a part of one.

use core::fmt;
use core::marker::PhantomData;

use super::Expr;
use super::map::Call;
use super::node::{Binary, Constant, Leaf, Node};
use crate::program::Serial;
use crate::seal::Seal;
use crate::shape::ConstShape;
use crate::{Element, Host, Inline, Layout, Shape, Space, Tensor, View, ViewMut};

/// An expression with values `T` and shape `S` that will run in `M`. `N` is its formula.
///
/// Its methods are those of [`Expr`]. To pass one to a function or return one, write `impl Expr`.
#[must_use = "an expression does nothing until `eval`, `assign` or a reduction runs it"]
pub struct Lazy<T, S, M, N> {
    // Its extents, once checked, have the rank and the constants of `S`.
    node: N,
    types: PhantomData<(T, S, M)>,
}

impl<T, S, M, N> Lazy<T, S, M, N> {
    #[inline(always)]
    pub(super) fn new(node: N) -> Self {
        Self { node, types: PhantomData }
    }
}

impl<T, S, M, N: Copy> Clone for Lazy<T, S, M, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S, M, N: Copy> Copy for Lazy<T, S, M, N> {}

impl<T: Element, S: Shape, M: Space, N> fmt::Debug for Lazy<T, S, M, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lazy {} {} in {} memory", T::DTYPE, S::OUTLINE, M::NAME)
    }
}

/// What can be combined with values of type `T` in the memory `M`: an [`Expr`], or one `T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be combined with `{T}` values in `{M}` memory",
    label = "needs the same element type and the same memory",
    note = "`cast` changes the element type, a transfer changes the memory, and an owned tensor or \
            a mutable view is written `&x`",
    note = "for a generic `T`, a constant is written `T::of(0.5)`"
)]
pub trait Operand<T, M>: Copy {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The shape. A single value has rank 0.
    type Shape: Shape;
    #[doc(hidden)]
    type Node: Node<Element = T, Memory = M>;
    /// Only a single value calls `serial`.
    #[doc(hidden)]
    fn operand(self, serial: impl FnOnce() -> Serial) -> Self::Node;
}

/// The function `K` of the nodes `A` and `B`.
pub(super) type Joining<K, A, B> = Binary<Call<K, <A as Node>::Element>, A, B>;

/// Whether a tree of shape `S` takes only nanoseconds.
pub(super) const fn is_tiny<N: Node<Memory: Space>, S: Shape>() -> bool {
    N::Memory::HOST.is_some() && N::CENSUS.folds == 0 && matches!(S::OUTLINE.count(), Some(..=32))
}

/// The node for a step on two operands.
#[inline(always)]
pub(super) fn binary<K, T, U, M: Space, A: Operand<T, M>, B: Operand<U, M>>(
    step: K,
    left: A,
    right: B,
) -> Binary<K, A::Node, B::Node> {
    let units = const { [A::Shape::OUTLINE.units(), B::Shape::OUTLINE.units()] };
    let (left, right) = match const { is_tiny::<A::Node, A::Shape>() && is_tiny::<B::Node, B::Shape>() }
    {
        true => (left.operand(Serial::none), right.operand(Serial::none)),
        false => (left.operand(Serial::next), right.operand(Serial::next)),
    };
    Binary { step, left, right, units }
}

#[diagnostic::do_not_recommend]
impl<T: Element, M: Space> Operand<T, M> for T {
    const SEAL: Seal = Seal;
    type Shape = ();
    type Node = Constant<T, M>;

    #[inline(always)]
    fn operand(self, serial: impl FnOnce() -> Serial) -> Constant<T, M> {
        Constant::new(self, serial())
    }
}

macro_rules! expression {
    ([$($generics:tt)*] $ty:ty => $M:ty, $Node:ty, |$this:ident| $node:expr) => {
        #[diagnostic::do_not_recommend]
        impl<'a, 'b, T: Element, $($generics)*> Operand<T, $M> for $ty {
            const SEAL: Seal = Seal;
            type Shape = S;
            type Node = $Node;

            #[inline(always)]
            fn operand(self, _: impl FnOnce() -> Serial) -> $Node {
                self.into_node()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, 'b, T: Element, $($generics)*> Expr for $ty {
            const SEAL: Seal = Seal;
            type Element = T;
            type Shape = S;
            type Space = $M;
            type Node = $Node;

            #[inline(always)]
            fn into_node($this) -> $Node {
                $node
            }
        }
    };
}

// One call for each, since an error quotes a whole call.
expression! { [S: Shape, M: Space, N: Node<Element = T, Memory = M>] Lazy<T, S, M, N> => M, N, |self| self.node }
expression! { [S: Shape, L: Layout, M: Space] View<'a, T, S, L, M> => M, Leaf<'a, T, M>, |self| Leaf::new(self) }
expression! { [S: Shape, L: Layout, M: Space] &'a View<'b, T, S, L, M> => M, Leaf<'b, T, M>, |self| Leaf::new(*self) }
expression! { [S: Shape, L: Layout, M: Space] &'a ViewMut<'b, T, S, L, M> => M, Leaf<'a, T, M>, |self| Leaf::new(self.view()) }
expression! { [S: Shape, L: Layout, M: Space] &'a Tensor<T, S, M, L> => M, Leaf<'a, T, M>, |self| Leaf::new(self.view()) }
expression! { [S: ConstShape] &'a Inline<T, S> => Host, Leaf<'a, T, Host>, |self| Leaf::new(self.view()) }
