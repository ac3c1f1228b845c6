//! Operands for the operations that read an element many times, and so need it in memory.

use core::marker::PhantomData;

use super::argument::Argument;
use super::node::{Handle, Leaf, Node};
use super::packing::Packing;
use super::run;
use super::{Expr, Lazy};
use crate::layout::Region;
use crate::memory::require_allocator;
use crate::program::Source;
use crate::seal::Seal;
use crate::shape::rules::Verdict;
use crate::{Element, IntoView, Memory, Result, Shape, Space};

/// What `matmul` and `gather` take: a [`Lazy`] expression, or anything that is [`IntoView`].
///
/// A view is read where it lies, and so is an expression that only permutes or broadcasts one. Any
/// other expression runs first, into a temporary tensor.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a view nor an expression",
    note = "an owned tensor, an array or a slice is written `&x`, and an `impl Expr` is `x.lazy()`"
)]
pub trait IntoExpr<'a>: Sized {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The element type.
    type Element: Element;
    /// The shape.
    type Shape: Shape;
    /// The memory.
    type Memory: Memory;
    #[doc(hidden)]
    type Node: Node<Element = Self::Element, Memory = Self::Memory>;

    #[doc(hidden)]
    fn into_tree(self) -> Self::Node;
}

#[diagnostic::do_not_recommend]
impl<'a, V: IntoView<'a>> IntoExpr<'a> for V {
    const SEAL: Seal = Seal;
    type Element = V::Element;
    type Shape = V::Shape;
    type Memory = V::Memory;
    type Node = Leaf<'a, V::Element, V::Memory>;

    #[inline(always)]
    fn into_tree(self) -> Self::Node {
        Leaf::new(self.into_view())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, S: Shape, M: Space, N> IntoExpr<'_> for Lazy<T, S, M, N>
where
    N: Node<Element = T, Memory = M>,
{
    const SEAL: Seal = Seal;
    type Element = T;
    type Shape = S;
    type Memory = M;
    type Node = N;

    #[inline(always)]
    fn into_tree(self) -> N {
        self.into_node()
    }
}

/// What two operands must obey.
pub(super) const fn rule<A: Node, B: Node>() -> Verdict {
    if !(A::IS_COPY && B::IS_COPY) {
        require_allocator::<A::Memory>();
    }
    match run::rule::<A>() {
        None => run::rule::<B>(),
        fault => fault,
    }
}

/// The values of an operand in memory: its own tensor's, or a temporary one's.
pub(super) struct Stored<'a, M: Memory> {
    /// It has the invariants of a shared view for as long as this value lives.
    pub region: Region<M::Handle>,
    pub _temporary: Option<M::Buffer>,
    pub _node: PhantomData<&'a ()>,
}

impl<'a, M: Space> Stored<'a, M> {
    /// A temporary lies beside the node's first tensor, or else beside `other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new<N: Node<Memory = M>, S: Shape>(
        op: &'static str,
        node: &'a N,
        other: Option<Source<'_, M::Handle>>,
    ) -> Result<Self> {
        let (region, temporary) = if const { N::IS_VIEW } {
            (*node.region(), None)
        } else if const { !N::IS_COPY && run::is_direct::<N, S>() } {
            let (region, buffer) = run::eval::<N, S>(op, node)?.into_parts();
            (region, Some(buffer))
        } else {
            let stored = Self::of(op, Argument(node, S::RANK), Packing::Any, other)?;
            return S::checked(op, &stored.region.extents).map(|_| stored);
        };
        Ok(Self { region, _temporary: temporary, _node: PhantomData })
    }

    #[inline(always)]
    pub fn source(&self) -> Source<'_, M::Handle> {
        // SAFETY: the invariant of `region`.
        unsafe { Source::new(self.region) }
    }
}

/// Two operands of the shapes `SA` and `SB` in memory. One that reads no tensor, such as an
/// `arange`, finds its GPU through the other, or through `out`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn both<
    'a,
    A: Node<Memory: Space>,
    SA: Shape,
    B: Node<Memory = A::Memory>,
    SB: Shape,
>(
    op: &'static str,
    (left, right): (&'a A, &'a B),
    out: Option<Source<'_, Handle<A>>>,
) -> Result<[Stored<'a, A::Memory>; 2]> {
    let other = match const { A::IS_VIEW || A::Memory::HOST.is_some() } {
        true => None,
        false => Argument(right, SB::RANK).survey()?.1.or(out),
    };
    let left = Stored::new::<A, SA>(op, left, other)?;
    let right = Stored::new::<B, SB>(op, right, Some(left.source()))?;
    Ok([left, right])
}
