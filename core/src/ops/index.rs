//! Operations on the rows of a tensor, which are its parts along the first axis.

use super::node::{Leaf, Node};
use super::stored;
use crate::layout::Region;
use crate::memory::{Contents, require_allocator};
use crate::program::Source;
use crate::shape::list::Head;
use crate::shape::rules::{self, Verdict, prove};
use crate::shape::{ConstShape, Outline, SameRows, SameShape, WithRows};
use crate::{
    __message as message, Element, Error, Extents, Host, Inline, Integer, IntoView, IntoViewMut,
    Layout, Memory, Result, Scalar, Shape, Space, Tensor, View, ViewMut,
};

const GATHER: &str = "gather";
const MAX_RUNS: &str = "max_runs";

fn with_rows(mut extents: Extents, rows: usize) -> Extents {
    extents[0] = rows;
    extents
}

/// Compares the computed extents, which the trait lets through.
const fn same_rows(values: Outline, ids: Outline) -> Verdict {
    match (values.extent(0), ids.extent(0)) {
        (Some(rows), Some(count)) if rows != count => {
            Some(message!("the shape ", ids, " is not one id for each row of the shape ", values))
        }
        _ => None,
    }
}

/// Runs `Space::max_runs`, if there is one id for each row.
///
/// # Safety
///
/// `values` has an axis, `ids` has one, and `target` is as `Space::max_runs` wants it.
unsafe fn max_runs<T: Scalar, I: Integer, M: Space>(
    values: View<T, impl Shape, impl Layout, M>,
    ids: View<I, impl Shape, impl Layout, M>,
    target: &mut dyn FnMut(usize) -> Result<Region<M::Handle>>,
) -> Result<()> {
    let (left, right) = (values.extents(), ids.extents());
    if left[0] != right[0] {
        return Err(Error::ShapeMismatch { op: MAX_RUNS, left: left.into(), right: right.into() });
    }
    // SAFETY: the extents were checked, and the rest is the caller's promise.
    unsafe { M::max_runs::<T, I>(MAX_RUNS, target, &values.region(), &ids.region()) }
}

pub(super) fn gather<T: Element, M: Space, S: Shape, At: Shape, To: Shape, I: Integer>(
    source: &impl Node<Element = T, Memory = M>,
    indices: &impl Node<Element = I, Memory = M>,
) -> Result<Tensor<T, To, M>> {
    let operands = stored::both::<_, S, _, At>(GATHER, (source, indices), None)?;
    let (source, indices) = (&operands[0].region, &operands[1].region);
    let shape = To::checked(GATHER, &with_rows(source.extents, indices.extents[0]))?;
    // SAFETY: `operands` keeps the buffers alive. The new tensor has a row like the source's for
    // each index, and `gather` writes all of it, or it is dropped.
    unsafe {
        let result = Tensor::allocate(GATHER, Some(source.handle), shape, Contents::Unset)?;
        M::gather::<I>(GATHER, &result.region(), source, indices)?;
        Ok(result)
    }
}

pub(super) fn gather_into<T: Element, M: Space, S: Shape, At: Shape, I: Integer>(
    source: &impl Node<Element = T, Memory = M>,
    indices: &impl Node<Element = I, Memory = M>,
    out: ViewMut<T, impl Shape, impl Layout, M>,
) -> Result<()> {
    let operands =
        stored::both::<_, S, _, At>(GATHER, (source, indices), Some(Source::of(out.view())))?;
    let (source, indices) = (&operands[0].region, &operands[1].region);
    let (left, right) = (with_rows(source.extents, indices.extents[0]), out.extents());
    if left != right {
        return Err(Error::ShapeMismatch { op: GATHER, left: left.into(), right: right.into() });
    }
    // SAFETY: the extents were checked, and a mutable view overlaps no operand.
    unsafe { M::gather::<I>(GATHER, &out.region(), source, indices) }
}

pub(super) type Gathered<S, At> = WithRows<S, Head<At>>;

/// The methods that tensors and expressions share.
macro_rules! methods {
    ($vis:vis fn($this:ident: $This:ty) -> $T:ty, $S:ty, $M:ty, $Node:ty = $node:expr) => {
        /// A new tensor whose row `i` is row `indices[i]` of this one. On a GPU it waits for the
        /// check of the indices.
        ///
        /// Either side may be [an expression](crate::IntoExpr). All of it is computed, so to take a
        /// few rows of many, gather first.
        ///
        /// # Errors
        ///
        /// If an index is negative or too large, or there is no room.
        #[inline]
        $vis fn gather<'i, I: $crate::IntoExpr<'i, Element: $crate::Integer, Shape = At, Memory = $M>, At>(
            $this: $This,
            indices: I,
        ) -> Result<Tensor<$T, $crate::ops::index::Gathered<$S, At>, $M>>
        where
            $M: Space,
            $S: $crate::shape::MinRank<1>,
            At: Shape + $crate::shape::HasRank<1>,
        {
            use $crate::ops::{index, stored};
            const { require_allocator::<$M>() };
            const { prove(stored::rule::<$Node, I::Node>()) };
            index::gather::<$T, $M, $S, At, _, _>(&$node, &indices.into_tree())
        }

        /// As [`gather`](Self::gather), into an existing tensor. On views it needs no allocator.
        ///
        /// # Errors
        ///
        /// If an index is out of range, or run-time extents do not match. Nothing is written then.
        #[inline]
        $vis fn gather_into<'i, 'o, I, Out>($this: $This, indices: I, out: Out) -> Result<()>
        where
            $M: Space,
            I: $crate::IntoExpr<'i, Element: $crate::Integer, Memory = $M>,
            Out: IntoViewMut<'o, Element = $T, Memory = $M>,
            $S: $crate::shape::MinRank<1>,
            I::Shape: $crate::shape::HasRank<1>,
            $crate::ops::index::Gathered<$S, I::Shape>: SameShape<Out::Shape>,
        {
            use $crate::ops::{index, stored};
            const { prove(rules::same(index::Gathered::<$S, I::Shape>::OUTLINE, Out::Shape::OUTLINE)) };
            const { prove(stored::rule::<$Node, I::Node>()) };
            index::gather_into::<$T, $M, $S, I::Shape, _>(&$node, &indices.into_tree(), out.into_view_mut())
        }
    };
}
pub(super) use methods;

macro_rules! rows {
    ([$($generics:tt)*] $ty:ty => $M:ty) => {
        impl<T: Element, $($generics)*> $ty {
            methods!(pub fn(self: &Self) -> T, S, $M, Leaf<T, $M> = Leaf::new(self.view()));

            /// A new tensor with the maximum over each run of adjacent rows whose ids are equal.
            /// NaN wins. On a GPU it waits for the number of runs.
            ///
            /// # Errors
            ///
            /// Unless there is one id for each row, or if there is no room.
            pub fn max_runs<'i, I: IntoView<'i, Element: Integer, Memory = $M>>(
                &self,
                ids: I,
            ) -> Result<Tensor<T, WithRows<S, usize>, $M>>
            where
                T: Scalar,
                $M: Space,
                S: SameRows<I::Shape>,
            {
                const { prove(same_rows(S::OUTLINE, I::Shape::OUTLINE)) };
                const { require_allocator::<$M>() };
                let (Region { extents, handle, .. }, mut result) = (self.region(), None);
                // SAFETY: `SameRows` gives the ranks, and `self` keeps its buffer alive. The new
                // tensor has a row for each run, and `max_runs` writes all of it, or it is dropped.
                unsafe {
                    max_runs(self.view(), ids.into_view(), &mut |runs| {
                        let shape = Shape::checked(MAX_RUNS, &with_rows(extents, runs))?;
                        let new = Tensor::allocate(MAX_RUNS, Some(handle), shape, Contents::Unset)?;
                        Ok(result.insert(new).region())
                    })?;
                }
                Ok(result.expect("a back end asks for the target once"))
            }

            /// As [`max_runs`](Self::max_runs), into the first rows of an existing tensor. It gives
            /// the number of runs, and works without an allocator.
            ///
            /// # Errors
            ///
            /// If `out` has fewer rows than there are runs, or other run-time extents do not match.
            /// Nothing is written then.
            pub fn max_runs_into<'i, 'o, I, Out>(&self, ids: I, out: Out) -> Result<usize>
            where
                T: Scalar,
                $M: Space,
                I: IntoView<'i, Element: Integer, Memory = $M>,
                Out: IntoViewMut<'o, Element = T, Memory = $M>,
                S: SameRows<I::Shape>,
                WithRows<S, usize>: SameShape<Out::Shape>,
            {
                const { prove(same_rows(S::OUTLINE, I::Shape::OUTLINE)) };
                const { prove(rules::same(WithRows::<S, usize>::OUTLINE, Out::Shape::OUTLINE)) };
                let (mut out, mut count) = (out.into_view_mut().region(), 0);
                let mut target = |runs| {
                    let (left, right) = (with_rows(self.extents(), runs), out.extents);
                    if runs > right[0] || left[1..] != right[1..] {
                        return Err(Error::ShapeMismatch { op: MAX_RUNS, left: left.into(), right: right.into() });
                    }
                    (count, out.extents) = (runs, left);
                    Ok(out)
                };
                // SAFETY: `SameRows` gives the ranks. The target is the first rows of a mutable
                // view, which overlaps no shared one.
                unsafe { max_runs(self.view(), ids.into_view(), &mut target) }?;
                Ok(count)
            }
        }
    };
}

rows!([S: Shape, L: Layout, M: Memory] View<'_, T, S, L, M> => M);
rows!([S: Shape, L: Layout, M: Memory] ViewMut<'_, T, S, L, M> => M);
rows!([S: Shape, L: Layout, M: Memory] Tensor<T, S, M, L> => M);
rows!([S: ConstShape] Inline<T, S> => Host);
