//! Reordering, adding and removing axes.

use super::{Access, Found, Span, Strides, View};
use crate::layout::{Derived, Regrouped, StridesOf};
use crate::shape::computed::{Smaller, Stretch, StrideSum};
use crate::shape::list::{Append, Fill, Init, Join, LastDim, List, Zip};
use crate::shape::position::{Insert, Position, Splice, number};
use crate::shape::rules::{self, prove, proved};
use crate::shape::{
    AxisArg, HasAxis, Inserted, Insertion, MinRank, Permute, RankAtMost, Removed, Transposed,
};
use crate::{Const, Element, Layout, Memory, Result, Shape};

pub type Permuted<R, S, L, M, O, P> = Span<
    R,
    <S as Permute<O, P>>::Output,
    Derived<L, <S as Permute<O, P>>::Apply<Strides<R, S, L>>>,
    M,
>;

type Widened<R, S, L, M, A> = Span<
    R,
    Inserted<S, A>,
    Regrouped<L, Insert<<S as Insertion<A>>::At, Strides<R, S, L>, Const<0>>>,
    M,
>;

type Squeezed<R, S, L, M, A, P> = Span<
    R,
    Removed<S, <A as AxisArg>::Key, P>,
    Regrouped<L, Splice<Found<S, A, P>, Strides<R, S, L>, ()>>,
    M,
>;

type DiagonalShape<S> = Append<Init<Init<S>>, Smaller<LastDim<Init<S>>, LastDim<S>>>;
type DiagonalStrides<X> = Append<Init<Init<X>>, StrideSum<LastDim<Init<X>>, LastDim<X>>>;
type Diagonal<R, S, L, M> =
    Span<R, DiagonalShape<S>, Derived<L, DiagonalStrides<Strides<R, S, L>>>, M>;

/// Zero for each axis that `To` adds, and for each extent of 1.
type Stretched<T, S, L, To> =
    Derived<L, Join<Fill<<S as List>::Skip<To>, Const<0>>, Zip<Stretch, S, StridesOf<L, T, S>>>>;

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// Reorders the axes: axis `i` of the result is the one that `order` lists `i`th.
    ///
    /// The order is [`axes![..]`](crate::axes!), a tuple of names, or a run-time
    /// [`Permutation`](crate::shape::Permutation).
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let hwc = Tensor::<u8, _>::zeros(extents![480, 640, 3])?;
    /// let _: shape![3, 480, 640] = hwc.view().permute(axes![2, 0, 1]).shape();
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn permute<O: AxisArg, P>(self, order: O) -> Permuted<R, S, L, M, O::Key, P>
    where
        S: Permute<O::Key, P>,
    {
        const { prove(rules::distinct(S::ORDER, S::OUTLINE)) };
        // SAFETY: as was just proved.
        unsafe { self.reorder(order) }
    }

    /// # Safety
    ///
    /// `S::ORDER` holds no axis twice.
    #[inline(always)]
    pub(crate) unsafe fn reorder<O: AxisArg, P>(self, order: O) -> Permuted<R, S, L, M, O::Key, P>
    where
        S: Permute<O::Key, P>,
    {
        let chosen = order.chosen();
        let permuted =
            self.geometry().permute(if S::ORDER.is_empty() { &chosen } else { S::ORDER });
        // SAFETY: the order holds each axis once, by the caller's promise or as `Permutation::new`
        // checked, and the types follow the same order. `self` is consumed.
        unsafe { self.derive(permuted) }
    }

    /// Exchanges the last two axes.
    #[inline(always)]
    pub fn transpose(self) -> Span<R, Transposed<S>, Derived<L, Transposed<Strides<R, S, L>>>, M>
    where
        S: MinRank<2>,
    {
        // SAFETY: the types exchange the same two extents and strides. `self` is consumed.
        unsafe { self.derive(self.geometry().transpose()) }
    }

    /// The elements whose last two indices are equal.
    #[inline(always)]
    pub fn diagonal(self) -> Diagonal<R, S, L, M>
    where
        S: MinRank<2>,
    {
        // SAFETY: the types take the smaller extent and the sum of the strides, as `diagonal` does.
        // `self` is consumed.
        unsafe { self.derive(self.geometry().diagonal()) }
    }

    /// Adds a [`Unit`](crate::Unit) axis, which operators stretch. It is the result's `axis`.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let (column, row) = (Tensor::vector([10, 20]), Tensor::vector([1, 2, 3]));
    /// let table = (column.view().insert_axis(Last) + &row).eval()?;
    /// assert_eq!(table, Tensor::matrix([[11, 12, 13], [21, 22, 23]]));
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn insert_axis<A: AxisArg>(self, axis: A) -> Widened<R, S, L, M, A::Key>
    where
        S: Insertion<A::Key>,
    {
        // SAFETY: the types gain an extent of 1 at the same place. `self` is consumed.
        unsafe { self.derive(self.geometry().insert_axis(number::<S::At>(axis))) }
    }

    /// Removes an axis of extent 1.
    #[inline(always)]
    pub fn remove_axis<A: AxisArg, P>(self, axis: A) -> Squeezed<R, S, L, M, A, P>
    where
        S: HasAxis<A::Key, P>,
    {
        const { prove(rules::remove_axis(S::OUTLINE, S::At::INDEX)) };
        proved(self.try_remove_axis(axis))
    }

    /// [`remove_axis`](Self::remove_axis), with an error if the extent is not 1.
    #[inline(always)]
    pub fn try_remove_axis<A: AxisArg, P>(self, axis: A) -> Result<Squeezed<R, S, L, M, A, P>>
    where
        S: HasAxis<A::Key, P>,
    {
        let squeezed = self.geometry().remove_axis("remove_axis", number::<S::At>(axis))?;
        // SAFETY: the types lose the same axis, whose extent was 1. `self` is consumed.
        Ok(unsafe { self.derive(squeezed) })
    }
}

// Only for shared views, because the result reaches an element through many indices.
impl<'a, T: Element, S: Shape, L: Layout, M: Memory> View<'a, T, S, L, M> {
    /// Repeats the view to fill `shape`, by NumPy's rule: missing axes and any extent of 1 stretch.
    ///
    /// # Panics
    ///
    /// If the size of `shape` overflows.
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<To: Shape>(self, shape: To) -> View<'a, T, To, Stretched<T, S, L, To>, M>
    where
        S: RankAtMost<To>,
    {
        const { prove(rules::broadcast(S::OUTLINE, To::OUTLINE)) };
        proved(self.try_broadcast(shape))
    }

    /// [`broadcast`](Self::broadcast), with an error if the shapes do not match.
    #[inline(always)]
    pub fn try_broadcast<To: Shape>(
        self,
        shape: To,
    ) -> Result<View<'a, T, To, Stretched<T, S, L, To>, M>>
    where
        S: RankAtMost<To>,
    {
        let stretched = self.geometry().broadcast("broadcast", shape.extents(), size_of::<T>())?;
        // SAFETY: `Stretched` has zero for the same strides as `broadcast`. The result is shared.
        Ok(unsafe { self.derive(stretched) })
    }
}
