//! Operations on the rows of a tensor, which are its parts along the first axis.

use crate::layout::Region;
use crate::memory::Contents;
use crate::shape::list::Head;
use crate::shape::rules::{self, Verdict, prove};
use crate::shape::{ConstShape, HasRank, MinRank, Outline, SameRows, SameShape, WithRows};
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

type Gathered<'i, S, I> = WithRows<S, Head<<I as IntoView<'i>>::Shape>>;

macro_rules! rows {
    ($([$($generics:tt)*] $ty:ty => $M:ty;)*) => {$(
        impl<T: Element, $($generics)*> $ty {
            /// A new tensor whose row `i` is row `indices[i]` of this one. On a GPU it waits for
            /// the check of the indices.
            ///
            /// # Errors
            ///
            /// If an index is negative or too large, or there is no room.
            pub fn gather<'i, I: IntoView<'i, Element: Integer, Memory = $M>>(
                &self,
                indices: I,
            ) -> Result<Tensor<T, Gathered<'i, S, I>, $M>>
            where
                $M: Space,
                S: MinRank<1>,
                I::Shape: HasRank<1>,
            {
                let (source, indices) = (self.region(), indices.into_view().region());
                let shape = Shape::checked(GATHER, &with_rows(source.extents, indices.extents[0]))?;
                // SAFETY: `self` keeps its buffer alive. The new tensor has a row like the source's
                // for each index, and `gather` writes all of it, or it is dropped.
                unsafe {
                    let result = Tensor::allocate(GATHER, Some(source.handle), shape, Contents::Unset)?;
                    <$M>::gather::<I::Element>(GATHER, &result.region(), &source, &indices)?;
                    Ok(result)
                }
            }

            /// As [`gather`](Self::gather), into an existing tensor. It works without an allocator.
            ///
            /// # Errors
            ///
            /// If an index is out of range, or run-time extents do not match. Nothing is written
            /// then.
            pub fn gather_into<'i, 'o, I, Out>(&self, indices: I, out: Out) -> Result<()>
            where
                $M: Space,
                I: IntoView<'i, Element: Integer, Memory = $M>,
                Out: IntoViewMut<'o, Element = T, Memory = $M>,
                S: MinRank<1>,
                I::Shape: HasRank<1>,
                Gathered<'i, S, I>: SameShape<Out::Shape>,
            {
                const { prove(rules::same(Gathered::<S, I>::OUTLINE, Out::Shape::OUTLINE)) };
                let (source, indices) = (self.region(), indices.into_view().region());
                let target = out.into_view_mut().region();
                let (left, right) = (with_rows(source.extents, indices.extents[0]), target.extents);
                if left != right {
                    return Err(Error::ShapeMismatch { op: GATHER, left: left.into(), right: right.into() });
                }
                // SAFETY: the extents were checked, and a mutable view overlaps no shared one.
                unsafe { <$M>::gather::<I::Element>(GATHER, &target, &source, &indices) }
            }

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
    )*};
}

rows! {
    [S: Shape, L: Layout, M: Memory] View<'_, T, S, L, M> => M;
    [S: Shape, L: Layout, M: Memory] ViewMut<'_, T, S, L, M> => M;
    [S: Shape, L: Layout, M: Memory] Tensor<T, S, M, L> => M;
    [S: ConstShape] Inline<T, S> => Host;
}
