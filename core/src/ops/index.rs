//! Operations on the rows of a tensor, which are its parts along the first axis.

use super::delivery::{Delivery, Existing, New};
use super::node::{Leaf, Node};
use super::reduce::reducers::Max;
use super::segments::Runs;
use super::stored;
use super::take::take_stored;
use crate::memory::require_allocator;
use crate::program::{Lookup, Source};
use crate::shape::list::Head;
use crate::shape::rules::{self, Verdict, prove};
use crate::shape::{ConstShape, Outline, SameRows, SameShape, WithRows};
use crate::{
    __message as message, Element, Error, Host, Inline, Integer, IntoView, IntoViewMut, Layout,
    Memory, Result, Scalar, Shape, Space, Tensor, View, ViewMut,
};

const GATHER: &str = "gather";
const MAX_RUNS: &str = "max_runs";

/// Compares the computed extents, which the trait lets through.
const fn same_rows(values: Outline, ids: Outline) -> Verdict {
    match (values.extent(0), ids.extent(0)) {
        (Some(rows), Some(count)) if rows != count => {
            Some(message!("the shape ", ids, " is not one id for each row of the shape ", values))
        }
        _ => None,
    }
}

/// How `gather` reads: rows of the first axis, with the indices checked before anything is written.
pub const ROWS: (Lookup, bool) = (Lookup { axis: 0, is_elementwise: false }, true);

/// # Safety
///
/// `S` has an axis, `At` has just one, and the delivery is of `T`.
pub(super) unsafe fn gather<
    T: Element,
    M: Space,
    S: Shape,
    At: Shape,
    I: Integer,
    D: Delivery<M>,
>(
    source: &impl Node<Element = T, Memory = M>,
    indices: &impl Node<Element = I, Memory = M>,
    to: D,
) -> Result<D::Output> {
    let [source, indices] = stored::both::<_, S, _, At>(GATHER, (source, indices), to.like())?;
    // SAFETY: the caller's promise.
    unsafe { take_stored::<I, M, D>(GATHER, [source.source(), indices.source()], ROWS, to) }
}

pub(super) type Gathered<S, At> = WithRows<S, Head<At>>;

/// The methods that tensors and expressions share.
macro_rules! methods {
    ($vis:vis fn($this:ident: $This:ty) -> $T:ty, $S:ty, $M:ty, $Node:ty = $node:expr) => {
        /// A new tensor whose row `i` is row `indices[i]` of this one. On a GPU it waits for the
        /// check of the indices, but in a graph it reports a bad one as `take` does.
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
            let (source, indices, to) = ($node, indices.into_tree(), $crate::ops::delivery::New::TENSOR);
            // SAFETY: the signature gives the element type and the ranks.
            unsafe { index::gather::<$T, $M, $S, At, _, _>(&source, &indices, to) }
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
            let (source, indices, to) = ($node, indices.into_tree(), $crate::ops::delivery::Existing::new(out));
            // SAFETY: the signature gives the element type and the ranks.
            unsafe { index::gather::<$T, $M, $S, I::Shape, _, _>(&source, &indices, to) }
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
                let (values, ids) = (Source::of(self.view()), Source::of(ids.into_view()));
                // SAFETY: the signature gives the element types and the ranks.
                unsafe {
                    let runs = Runs::new::<Max, T, I::Element>(MAX_RUNS, values, 0, ids)?;
                    runs.deliver(runs.count()?, New::TENSOR)
                }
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
                let (values, ids) = (Source::of(self.view()), Source::of(ids.into_view()));
                // SAFETY: the signature gives the element types and the ranks, and `out` is a view.
                unsafe {
                    let (runs, out) = (Runs::<$M>::new::<Max, T, I::Element>(MAX_RUNS, values, 0, ids)?, Existing::new(out));
                    let count = runs.count()?;
                    let (left, right) = (runs.extents(count), out.0.extents);
                    if count > right[0] || left[1..] != right[1..] {
                        return Err(Error::ShapeMismatch { op: MAX_RUNS, left: left.into(), right: right.into() });
                    }
                    runs.write_uncounted(&out.0).map(|()| count)
                }
            }
        }
    };
}

rows!([S: Shape, L: Layout, M: Memory] View<'_, T, S, L, M> => M);
rows!([S: Shape, L: Layout, M: Memory] ViewMut<'_, T, S, L, M> => M);
rows!([S: Shape, L: Layout, M: Memory] Tensor<T, S, M, L> => M);
rows!([S: ConstShape] Inline<T, S> => Host);
