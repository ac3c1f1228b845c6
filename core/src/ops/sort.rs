//! Sorting along an axis, and the greatest values.

use super::Expr;
use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome};
use super::packing::{Packing, as_rows};
use super::stored::Stored;
use crate::host::algorithms;
use crate::layout::Region;
use crate::program::{Algorithm, HostLoop, Routine, on_host};
use crate::shape::position::number;
use crate::shape::rules::{self, Verdict, prove};
use crate::shape::{AxisArg, DimAt, HasAxis, Resized, SameOffAxis, SameShape};
use crate::{__message as message, Dim, Error, IntoViewMut, Result, Scalar, Shape, Space, Tensor};

/// The longest row that is sorted, so that a position in it has 32 bits.
const MAX_SORTED: usize = u32::MAX as usize;

/// The direction of a sort. In both, equal values keep their order and NaN comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The least value first.
    Ascending,
    /// The greatest value first.
    Descending,
}

/// Values that are ready to be sorted along an axis.
pub(super) struct Sorter<'a, M: Space> {
    op: &'static str,
    x: Stored<'a, M>,
    axis: usize,
    order: Order,
    host: Option<HostLoop>,
    /// How many of each row are wanted.
    k: usize,
}

impl<'a, M: Space> Sorter<'a, M> {
    /// For whole rows.
    ///
    /// # Safety
    ///
    /// `x` holds `T`, and is packed along `axis`.
    pub unsafe fn new<T: Scalar>(
        op: &'static str,
        x: Stored<'a, M>,
        axis: usize,
        order: Order,
    ) -> Self {
        let (k, host) = (x.region.extents[axis], on_host!(M, algorithms::sort::run::<T>));
        Self { op, x, axis, order, host, k }
    }

    /// # Safety
    ///
    /// The values of `x` are `T`.
    unsafe fn of<T: Scalar>(
        op: &'static str,
        (x, axis): (Argument<'a, M::Handle>, usize),
        order: Order,
        to: &impl Delivery<M>,
    ) -> Result<Self> {
        expect_sortable(op, x.survey()?.0[axis])?;
        let x = Stored::of(op, x, Packing::Along(axis), to.like())?;
        // SAFETY: the caller's promise, and it was just packed.
        Ok(unsafe { Self::new::<T>(op, x, axis, order) })
    }

    fn first(self, k: usize) -> Result<Self> {
        self.x.region.geometry().slice(self.op, self.axis, ..k).map(|_| Self { k, ..self })
    }

    fn outcome(&self) -> Outcome<'_, M::Handle> {
        let (op, mut extents) = (self.op, self.x.region.extents);
        extents[self.axis] = self.k;
        Outcome { op, extents, packing: Packing::Along(self.axis), like: Some(self.x.source()) }
    }

    /// # Safety
    ///
    /// Each target is as the outcome says, and holds the values' type or else `i64`. There is one.
    pub unsafe fn write(
        &self,
        values: Option<&Region<M::Handle>>,
        positions: Option<&Region<M::Handle>>,
    ) -> Result<()> {
        let Self { op, axis, host, .. } = *self;
        let rows = |target: Option<_>| as_rows(target.expect("there is a target"), axis);
        let targets = [rows(values.or(positions)), rows(positions.or(values))];
        if targets[0].count() == 0 {
            return Ok(());
        }
        let (values, positions) = (values.is_some(), positions.is_some());
        let is_descending = self.order == Order::Descending;
        let routine =
            Routine { op, algorithm: Algorithm::Sort { is_descending, values, positions }, host };
        let targets = &targets[..1 + usize::from(values && positions)];
        // SAFETY: all are packed rows, and the caller vouches for the targets.
        unsafe { routine.run::<M>(&[as_rows(&self.x.region, axis)], targets, None) }
    }

    /// # Safety
    ///
    /// The delivery is of the values' type.
    unsafe fn values<D: Delivery<M>>(&self, to: D) -> Result<D::Output> {
        // SAFETY: the sort writes all of its target.
        unsafe { to.deliver(self.outcome(), &mut |values| self.write(Some(values), None)) }
    }

    /// # Safety
    ///
    /// The delivery is of `i64`.
    unsafe fn positions<D: Delivery<M>>(&self, to: D) -> Result<D::Output> {
        // SAFETY: the sort writes all of its target.
        unsafe { to.deliver(self.outcome(), &mut |positions| self.write(None, Some(positions))) }
    }

    /// # Safety
    ///
    /// The first delivery is of the values' type, and the second of `i64`.
    unsafe fn both<V: Delivery<M>, I: Delivery<M>>(
        &self,
        values: V,
        positions: I,
    ) -> Result<(V::Output, I::Output)> {
        let (mut second, mut output) = (Some(positions), None);
        // SAFETY: the sort writes all of both targets.
        let values = unsafe {
            values.deliver(self.outcome(), &mut |values| {
                let write = &mut |positions: &_| self.write(Some(values), Some(positions));
                output =
                    Some(second.take().expect("it is called once").deliver(self.outcome(), write)?);
                Ok(())
            })
        }?;
        Ok((values, output.expect("it was called")))
    }
}

/// Refuses a row that is too long, before anything is computed for it.
pub(super) fn expect_sortable(op: &'static str, len: usize) -> Result<()> {
    if len as u64 > MAX_SORTED as u64 {
        Err(Error::TooLong { op, len, limit: MAX_SORTED })
    } else {
        Ok(())
    }
}

const fn has_enough(len: Option<usize>, k: Option<usize>) -> Verdict {
    match (len, k) {
        (Some(len), Some(k)) if k > len => {
            Some(message!("top_k: cannot choose ", k, " values from an axis of ", len))
        }
        _ => None,
    }
}

type Ranked<E, S> =
    (Tensor<<E as Expr>::Element, S, <E as Expr>::Space>, Tensor<i64, S, <E as Expr>::Space>);

macro_rules! sorts {
    ($($(#[$doc:meta])* $method:ident $into:ident: $part:ident $T:ty;)*) => {$(
        $(#[$doc])*
        fn $method<A: AxisArg, P>(self, axis: A, order: Order) -> Result<Tensor<$T, Self::Shape, Self::Space>>
        where
            Self::Element: Scalar,
            Self::Shape: HasAxis<A::Key, P>,
        {
            arguments!(x = self);
            let (axis, to) = (number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis), New::TENSOR);
            // SAFETY: the signature gives both element types.
            unsafe { Sorter::of::<Self::Element>(stringify!($method), (x, axis), order, &to)?.$part(to) }
        }

        #[doc = concat!("As [`", stringify!($method), "`](Self::", stringify!($method), "), into an existing tensor.")]
        fn $into<'o, A: AxisArg, P, Out>(self, axis: A, order: Order, out: Out) -> Result<()>
        where
            Self::Element: Scalar,
            Self::Shape: HasAxis<A::Key, P> + SameShape<Out::Shape>,
            Out: IntoViewMut<'o, Element = $T, Memory = Self::Space>,
        {
            const { prove(rules::same(Self::Shape::OUTLINE, Out::Shape::OUTLINE)) };
            arguments!(x = self);
            let (axis, to) = (number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis), Existing::new(out));
            // SAFETY: the signature gives both element types.
            unsafe { Sorter::of::<Self::Element>(stringify!($method), (x, axis), order, &to)?.$part(to) }
        }
    )*};
}

/// The sorts of an expression along one axis. All are stable, take `-0.0` and `0.0` as equal, and
/// put NaN last. An axis of 2^32 or more is an error.
///
/// ```
/// use tenspan::{Order, prelude::*};
///
/// let x = Tensor::vector([3, 1, 4, 1]);
/// assert_eq!(x.sort(Last, Order::Ascending)?.as_slice(), [1, 1, 3, 4]);
/// assert_eq!(x.argsort(Last, Order::Descending)?.as_slice(), [2, 0, 1, 3]);
/// let (values, positions) = x.top_k(Last, Const::<2>)?;
/// assert_eq!((values.as_slice(), positions.as_slice()), (&[4, 3][..], &[2, 0][..]));
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Sorting: Expr {
    sorts! {
        /// The values in order.
        sort sort_into: values Self::Element;
        /// The position along the axis that each value of [`sort`](Self::sort) comes from.
        argsort argsort_into: positions i64;
    }

    /// The first `k` values of a descending sort, and their positions. `k` is any extent.
    ///
    /// # Errors
    ///
    /// If the axis is shorter than `k`.
    fn top_k<A: AxisArg, P, K: Dim>(
        self,
        axis: A,
        k: K,
    ) -> Result<Ranked<Self, Resized<Self::Shape, A::Key, K, P>>>
    where
        Self::Element: Scalar,
        Self::Shape: HasAxis<A::Key, P>,
    {
        const { prove(has_enough(DimAt::<Self::Shape, A::Key, P>::STATIC, K::STATIC)) };
        arguments!(x = self);
        let (axis, values) = (number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis), New::TENSOR);
        // SAFETY: the signature gives all element types.
        unsafe {
            let sorter =
                Sorter::of::<Self::Element>("top_k", (x, axis), Order::Descending, &values)?;
            sorter.first(k.get())?.both(values, New::TENSOR)
        }
    }

    /// As [`top_k`](Self::top_k), into existing tensors, whose extent on the axis is `k`.
    fn top_k_into<'v, 'i, A: AxisArg, P, Values, Positions>(
        self,
        axis: A,
        values: Values,
        positions: Positions,
    ) -> Result<()>
    where
        Self::Element: Scalar,
        Self::Shape: SameOffAxis<Values::Shape, A::Key, P>,
        Values: IntoViewMut<'v, Element = Self::Element, Memory = Self::Space>,
        Values::Shape: SameShape<Positions::Shape>,
        Positions: IntoViewMut<'i, Element = i64, Memory = Self::Space>,
    {
        const { prove(rules::same(Values::Shape::OUTLINE, Positions::Shape::OUTLINE)) };
        arguments!(x = self);
        let axis = number::<<Self::Shape as SameOffAxis<Values::Shape, A::Key, P>>::At>(axis);
        let (values, positions) = (Existing::new(values), Existing::new(positions));
        // SAFETY: the signature gives all element types.
        unsafe {
            let sorter =
                Sorter::of::<Self::Element>("top_k", (x, axis), Order::Descending, &values)?;
            sorter.first(values.0.extents[axis])?.both(values, positions).map(drop)
        }
    }
}

impl<E: Expr> Sorting for E {}
