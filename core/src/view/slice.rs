//! Parts of a view along one axis.

use core::ops::RangeBounds;

use super::{Access, Found, Span, Strides};
use crate::layout::{Derived, Narrowed, Without};
use crate::shape::computed::StrideDifference;
use crate::shape::list::Tail;
use crate::shape::position::{At, Position, Splice, number};
use crate::shape::rules::{self, prove, proved};
use crate::shape::{AxisArg, Difference, DimAt, HasAxis, MinRank, Removed, Resized};
use crate::{Axis, Const, Dim, Layout, Memory, Result, Shape};

/// A view at one index of its first axis.
pub type Row<R, S, L, M> = Span<R, Tail<S>, Without<L, <R as Access>::Element, S, Axis<0>>, M>;

/// A view at one index of the axis `A`.
pub type Indexed<R, S, L, M, A, P> = Span<
    R,
    Removed<S, <A as AxisArg>::Key, P>,
    Without<L, <R as Access>::Element, S, Found<S, A, P>>,
    M,
>;

/// A view of `D` neighbours on the axis `A`.
pub type Part<R, S, L, M, A, P, D> = Span<
    R,
    Resized<S, <A as AxisArg>::Key, D, P>,
    Narrowed<L, <R as Access>::Element, S, Found<S, A, P>>,
    M,
>;

type Halves<R, S, L, M, A, P, D> = (
    Part<R, S, L, M, A, P, D>,
    Part<R, S, L, M, A, P, Difference<DimAt<S, <A as AxisArg>::Key, P>, D>>,
);

/// A layout with the stride `D` on the axis at `X`.
type Restrided<R, S, L, X, D> = Derived<L, Splice<X, Strides<R, S, L>, (D,)>>;
type Flipped<R, S, L, X> =
    Restrided<R, S, L, X, StrideDifference<Const<0>, At<X, Strides<R, S, L>>>>;
type Stepped<R, S, L, M, A, P> = Span<
    R,
    Resized<S, <A as AxisArg>::Key, usize, P>,
    Restrided<R, S, L, Found<S, A, P>, usize>,
    M,
>;

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// The view at `index` of the first axis. A constant index is checked at build time.
    ///
    /// # Panics
    ///
    /// If the index is out of range.
    #[inline(always)]
    #[track_caller]
    pub fn at<I: Dim>(self, index: I) -> Row<R, S, L, M>
    where
        S: MinRank<1>,
    {
        const { prove(rules::index(S::OUTLINE, Some(0), I::STATIC)) };
        proved(self.try_at(index.get()))
    }

    /// [`at`](Self::at), with an error for an index that is out of range.
    #[inline(always)]
    pub fn try_at(self, index: usize) -> Result<Row<R, S, L, M>>
    where
        S: MinRank<1>,
    {
        let row = self.geometry().index_axis("at", 0, index)?;
        // SAFETY: `Row` drops the first extent and stride, as `index_axis` did. `self` is consumed.
        Ok(unsafe { self.derive(row) })
    }

    /// The view at `index` of `axis`. A constant index is checked at build time.
    ///
    /// # Panics
    ///
    /// If the index is out of range.
    #[inline(always)]
    #[track_caller]
    pub fn index_axis<A: AxisArg, P, I: Dim>(self, axis: A, index: I) -> Indexed<R, S, L, M, A, P>
    where
        S: HasAxis<A::Key, P>,
    {
        const { prove(rules::index(S::OUTLINE, S::At::INDEX, I::STATIC)) };
        proved(self.try_index_axis(axis, index.get()))
    }

    /// [`index_axis`](Self::index_axis), with an error for an index that is out of range.
    #[inline(always)]
    pub fn try_index_axis<A: AxisArg, P>(
        self,
        axis: A,
        index: usize,
    ) -> Result<Indexed<R, S, L, M, A, P>>
    where
        S: HasAxis<A::Key, P>,
    {
        let part = self.geometry().index_axis("index_axis", number::<S::At>(axis), index)?;
        // SAFETY: `Indexed` drops that extent and stride, as `index_axis` did. `self` is consumed.
        Ok(unsafe { self.derive(part) })
    }

    /// The part of `axis` that lies in `range`. A named axis keeps its name.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::vector([0, 1, 2, 3, 4, 5]);
    /// assert_eq!(x.view().slice(Last, 1..5)?.step_by(Last, -2)?.to_vec(), [4, 2]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the range ends before it starts, or after the axis does.
    #[inline(always)]
    pub fn slice<A: AxisArg, P>(
        self,
        axis: A,
        range: impl RangeBounds<usize>,
    ) -> Result<Part<R, S, L, M, A, P, usize>>
    where
        S: HasAxis<A::Key, P>,
    {
        let part = self.geometry().slice("slice", number::<S::At>(axis), range)?;
        // SAFETY: one extent changed, to a run-time one, and no stride. `self` is consumed.
        Ok(unsafe { self.derive(part) })
    }

    /// The `len` elements of `axis` from `start` on. A constant length is the result's extent.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::<u8, _>::zeros(extents![8, 3])?;
    /// let _: View<u8, shape![4, 3]> = x.view().narrow(Axis::<0>, Const::<2>, Const::<4>);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn narrow<A: AxisArg, P, I: Dim, D: Dim>(
        self,
        axis: A,
        start: I,
        len: D,
    ) -> Part<R, S, L, M, A, P, D>
    where
        S: HasAxis<A::Key, P>,
    {
        const { prove(rules::range("narrow", S::OUTLINE, S::At::INDEX, I::STATIC, D::STATIC)) };
        proved(self.try_narrow(axis, start.get(), len))
    }

    /// [`narrow`](Self::narrow), with an error if the part does not lie inside the axis.
    #[inline(always)]
    pub fn try_narrow<A: AxisArg, P, D: Dim>(
        self,
        axis: A,
        start: usize,
        len: D,
    ) -> Result<Part<R, S, L, M, A, P, D>>
    where
        S: HasAxis<A::Key, P>,
    {
        let range = start..start.saturating_add(len.get());
        let part = self.geometry().slice("narrow", number::<S::At>(axis), range)?;
        // SAFETY: one extent changed, to `len` (a saturated end is refused), and no stride. `self`
        // is consumed.
        Ok(unsafe { self.derive(part) })
    }

    /// Every `step`th element of `axis`. A negative step starts from the last and goes backwards.
    ///
    /// # Errors
    ///
    /// If the step is zero.
    #[inline(always)]
    pub fn step_by<A: AxisArg, P>(self, axis: A, step: isize) -> Result<Stepped<R, S, L, M, A, P>>
    where
        S: HasAxis<A::Key, P>,
    {
        let stepped = self.geometry().step_by("step_by", number::<S::At>(axis), step)?;
        // SAFETY: one extent and its stride changed, to run-time ones. `self` is consumed.
        Ok(unsafe { self.derive(stepped) })
    }

    /// The view with `axis` reversed.
    #[inline(always)]
    pub fn flip<A: AxisArg, P>(self, axis: A) -> Span<R, S, Flipped<R, S, L, S::At>, M>
    where
        S: HasAxis<A::Key, P>,
    {
        // SAFETY: `Flipped` negates that stride, as `flip` does. `self` is consumed.
        unsafe { self.derive(self.geometry().flip(number::<S::At>(axis))) }
    }

    /// The parts of `axis` before `mid` and from `mid` on. The halves of a mutable view are mutable.
    #[inline(always)]
    pub fn split_at<A: AxisArg, P, D: Dim>(self, axis: A, mid: D) -> Halves<R, S, L, M, A, P, D>
    where
        S: HasAxis<A::Key, P>,
    {
        const { prove(rules::range("split_at", S::OUTLINE, S::At::INDEX, Some(0), D::STATIC)) };
        proved(self.try_split_at(axis, mid))
    }

    /// [`split_at`](Self::split_at), with an error if `mid` is beyond the end of the axis.
    #[inline(always)]
    pub fn try_split_at<A: AxisArg, P, D: Dim>(
        self,
        axis: A,
        mid: D,
    ) -> Result<Halves<R, S, L, M, A, P, D>>
    where
        S: HasAxis<A::Key, P>,
    {
        let (whole, axis) = (self.geometry(), number::<S::At>(axis));
        let before = whole.slice("split_at", axis, ..mid.get())?;
        let after = whole.slice("split_at", axis, mid.get()..)?;
        // SAFETY: the extents are `mid` and the rest, and no stride changed. The halves share no
        // index of `self`, which is consumed.
        Ok(unsafe { (self.derive(before), self.derive(after)) })
    }
}
