//! How often each value occurs.

use super::Expr;
use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome, fill};
use super::packing::{Packing, as_rows, reshaped};
use super::reduce::reducers::{CountNonzero, Max};
use super::segments::Runs;
use super::sort::{Order, Sorter, expect_sortable};
use super::stored::Stored;
use crate::host::algorithms;
use crate::layout::Region;
use crate::program::{Algorithm, Bounds, Routine, Source, on_host};
use crate::shape::position::number;
use crate::shape::{AxisArg, HasAxis, HasRank, Replaced, SameOffAxis, SameShape};
use crate::{
    DType, Dim, Error, Extents, Integer, IntoViewMut, MAX_RANK, Result, Scalar, Space, Tensor,
};

/// Counts along `axis`, or with `None` over all axes.
///
/// # Safety
///
/// The expression gives `I`, and the delivery is of `i64`.
unsafe fn histogram<I: Integer, M: Space, D: Delivery<M>>(
    x: Argument<'_, M::Handle>,
    axis: Option<usize>,
    bins: usize,
    to: D,
) -> Result<D::Output> {
    let (op, packing) = ("histogram", axis.map_or(Packing::RowMajor, Packing::Along));
    let x = Stored::<M>::of(op, x, packing, to.like())?;
    let source = if axis.is_some() { x.region } else { reshaped(&x.region, &[x.region.count()]) };
    let (axis, mut extents) = (axis.unwrap_or(0), source.extents);
    extents[axis] = bins;
    let host = on_host!(M, algorithms::histogram::run::<I>);
    let (routine, bounds) =
        (Routine { op, algorithm: Algorithm::Histogram, host }, Bounds::indices(op, axis, extents));
    // SAFETY: both sides are packed with as many rows, and every bin is written.
    unsafe {
        to.deliver(Outcome { op, extents, packing, like: Some(x.source()) }, &mut |target| {
            routine.run::<M>(&[as_rows(&source, axis)], &[as_rows(target, axis)], Some(bounds))
        })
    }
}

const UNIQUE: &str = "unique";

/// Gives `then` the runs of the sorted values, and what to fold over them for the distinct values
/// and for their counts.
///
/// # Safety
///
/// The expression gives `T`.
unsafe fn with_distinct<T: Scalar, M: Space, R>(
    x: Argument<'_, M::Handle>,
    like: Option<Source<'_, M::Handle>>,
    then: impl FnOnce(Runs<'_, M>, Runs<'_, M>) -> Result<R>,
) -> Result<R> {
    let len = x.survey()?.0.count().unwrap_or(usize::MAX);
    expect_sortable(UNIQUE, len)?;
    let mut x = Stored::<M>::of(UNIQUE, x, Packing::RowMajor, like)?;
    x.region = reshaped(&x.region, &[len]);
    let (like, extents) = (Some(x.source()), x.region.extents);
    // SAFETY: each scratch tensor is written before it is read, and holds the type that is named
    // for it. The one is stretched over all ids.
    unsafe {
        let sorted = Stored::<M>::unwritten(UNIQUE, like, T::DTYPE, extents, Packing::RowMajor)?;
        let one =
            Stored::<M>::unwritten(UNIQUE, like, DType::U8, Extents::default(), Packing::Any)?;
        fill::<u8, M>(UNIQUE, &one.region, 1)?;
        Sorter::new::<T>(UNIQUE, x, 0, Order::Ascending).write(Some(&sorted.region), None)?;
        let ones = Source::new(Region { extents, strides: [0; MAX_RANK], ..one.region });
        let ids = sorted.source();
        then(
            Runs::new::<Max, T, T>(UNIQUE, ids, 0, ids)?,
            Runs::new::<CountNonzero, u8, T>(UNIQUE, ones, 0, ids)?,
        )
    }
}

type Vector<T, E> = Tensor<T, (usize,), <E as Expr>::Space>;
type Counts<E, S> = Result<Tensor<i64, S, <E as Expr>::Space>>;

/// Counting the values of an expression.
///
/// ```
/// use tenspan::prelude::*;
///
/// let x = Tensor::vector([3u8, 1, 3, 0]);
/// assert_eq!(x.histogram(5)?.as_slice(), [1, 1, 0, 2, 0]);
/// let (values, counts) = x.unique()?;
/// assert_eq!((values.as_slice(), counts.as_slice()), (&[0, 1, 3][..], &[1, 1, 2][..]));
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Counting: Expr {
    /// How often each of the integers `0..bins` occurs. Any other value is a bad index.
    fn histogram<D: Dim>(self, bins: D) -> Counts<Self, (D,)>
    where
        Self::Element: Integer,
    {
        arguments!(x = self);
        // SAFETY: the signature gives both element types.
        unsafe { histogram::<Self::Element, _, _>(x, None, bins.get(), New::TENSOR) }
    }

    /// As [`histogram`](Self::histogram), with a bin for each element of an existing vector.
    fn histogram_into<'o, Out>(self, out: Out) -> Result<()>
    where
        Self::Element: Integer,
        Out: IntoViewMut<'o, Element = i64, Memory = Self::Space, Shape: HasRank<1>>,
    {
        arguments!(x = self);
        let out = Existing::new(out);
        // SAFETY: the signature gives both element types.
        unsafe { histogram::<Self::Element, _, _>(x, None, out.0.extents[0], out) }
    }

    /// The histogram of each row along `axis`.
    fn histogram_along<A: AxisArg, P, D: Dim>(
        self,
        axis: A,
        bins: D,
    ) -> Counts<Self, Replaced<Self::Shape, A::Key, (D,), P>>
    where
        Self::Element: Integer,
        Self::Shape: HasAxis<A::Key, P>,
    {
        arguments!(x = self);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        // SAFETY: the signature gives both element types.
        unsafe { histogram::<Self::Element, _, _>(x, Some(axis), bins.get(), New::TENSOR) }
    }

    /// As [`histogram_along`](Self::histogram_along), into an existing tensor.
    fn histogram_along_into<'o, A: AxisArg, P, Out>(self, axis: A, out: Out) -> Result<()>
    where
        Self::Element: Integer,
        Self::Shape: SameOffAxis<Out::Shape, A::Key, P>,
        Out: IntoViewMut<'o, Element = i64, Memory = Self::Space>,
    {
        arguments!(x = self);
        let axis = number::<<Self::Shape as SameOffAxis<Out::Shape, A::Key, P>>::At>(axis);
        let out = Existing::new(out);
        // SAFETY: the signature gives both element types.
        unsafe { histogram::<Self::Element, _, _>(x, Some(axis), out.0.extents[axis], out) }
    }

    /// The distinct values in rising order, and how often each occurs. All NaNs are one value, and
    /// so are both zeros. On a GPU it waits for the number of them.
    fn unique(self) -> Result<(Vector<Self::Element, Self>, Vector<i64, Self>)>
    where
        Self::Element: Scalar,
    {
        arguments!(x = self);
        // SAFETY: the signature gives all element types, and the number is that of the runs.
        unsafe {
            with_distinct::<Self::Element, Self::Space, _>(x, None, |values, counts| {
                let number = values.count()?;
                Ok((values.deliver(number, New::TENSOR)?, counts.deliver(number, New::TENSOR)?))
            })
        }
    }

    /// As [`unique`](Self::unique), with no wait. It writes as many as fit to the start of `values`
    /// and `counts`, and the number of them all to `number`.
    fn unique_into<'v, 'c, 'n, Values, Counts, Number>(
        self,
        values: Values,
        counts: Counts,
        number: Number,
    ) -> Result<()>
    where
        Self::Element: Scalar,
        Values: IntoViewMut<'v, Element = Self::Element, Memory = Self::Space>,
        Values::Shape: HasRank<1> + SameShape<Counts::Shape>,
        Counts: IntoViewMut<'c, Element = i64, Memory = Self::Space>,
        Number: IntoViewMut<'n, Element = i64, Shape = (), Memory = Self::Space>,
    {
        arguments!(x = self);
        let (to_values, to_counts) = (Existing::new(values), Existing::new(counts));
        let (number, left, right) =
            (Existing::new(number), to_values.0.extents, to_counts.0.extents);
        if left != right {
            return Err(Error::ShapeMismatch {
                op: UNIQUE,
                left: left.into(),
                right: right.into(),
            });
        }
        // SAFETY: the signature gives all element types and ranks, and each target is a mutable view.
        unsafe {
            with_distinct::<Self::Element, Self::Space, _>(x, number.like(), |values, counts| {
                values.write(&to_values.0, &number.0)?;
                counts.write(&to_counts.0, &number.0)
            })
        }
    }
}

impl<E: Expr> Counting for E {}
