//! Reductions of parts of an axis.

use core::marker::PhantomData;

use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome, counted, fill};
use super::packing::{Packing, axis_first};
use super::reduce::{Fold, FoldLoop, OneFold, Reducer, SegmentReducer};
use super::stored::Stored;
use super::{Expr, IntoExpr};
use crate::host::algorithms::segments;
use crate::layout::Region;
use crate::program::{Algorithm, Bounds, HostLoop, Routine, Source, same_off_axis};
use crate::shape::list::Head;
use crate::shape::position::number;
use crate::shape::rules::{self, prove};
use crate::shape::{
    AxisArg, Difference, DimAt, HasAxis, HasRank, Replaced, SameOffAxis, SameShape,
};
use crate::{
    Const, DType, Error, Extents, Integer, IntoViewMut, Result, Scalar, Shape, Space, Tensor,
};

struct ByOffsets<I>(PhantomData<I>);

impl<I: Integer> FoldLoop for ByOffsets<I> {
    fn of<F: Fold>() -> HostLoop {
        segments::by_offsets::<F, I>
    }
}

struct ByRuns<Id>(PhantomData<Id>);

impl<Id: Scalar> FoldLoop for ByRuns<Id> {
    fn of<F: Fold>() -> HostLoop {
        segments::by_runs::<F, Id>
    }
}

/// # Safety
///
/// The values are `T`, the offsets are a vector of `I`, and the delivery is of the reducer's result.
unsafe fn by_offsets<R: SegmentReducer<T>, T, I: Integer, M: Space, D: Delivery<M>>(
    [x, offsets]: [Argument<'_, M::Handle>; 2],
    axis: usize,
    to: D,
) -> Result<D::Output> {
    let (op, packing) = ("reduce_segments", Packing::Any);
    let [x, offsets] = Stored::<M>::pair(op, [(x, packing), (offsets, packing)], to.like())?;
    let (mut extents, bounds) = (x.region.extents, Bounds::offsets(op, axis, x.region.extents));
    extents[axis] = offsets.region.extents[0].saturating_sub(1);
    let algorithm = Algorithm::Segments { twin: R::Recipe::TWIN };
    let routine = Routine { op, algorithm, host: R::Recipe::host_loop::<ByOffsets<I>, M>() };
    let sources = [axis_first(&x.region, axis), offsets.region];
    // SAFETY: the target has a row for each segment, and all are written.
    unsafe {
        to.deliver(Outcome { op, extents, packing, like: Some(x.source()) }, &mut |target| {
            match offsets.region.count() {
                0 => Ok(()),
                _ => routine.run::<M>(&sources, &[axis_first(target, axis)], Some(bounds)),
            }
        })
    }
}

/// Values with an id for each step along an axis, and the fold for each run of equal ids.
pub(super) struct Runs<'a, M: Space> {
    routine: Routine,
    values: Source<'a, M::Handle>,
    axis: usize,
    ids: Source<'a, M::Handle>,
    result: DType,
}

impl<'a, M: Space> Runs<'a, M> {
    /// # Safety
    ///
    /// The values are `T` and have this axis, and the ids are a vector of `Id`.
    pub unsafe fn new<R: SegmentReducer<T>, T, Id: Scalar>(
        op: &'static str,
        values: Source<'a, M::Handle>,
        axis: usize,
        ids: Source<'a, M::Handle>,
    ) -> Result<Self> {
        let (left, right) = (values.extents, ids.extents);
        if left[axis] != right[0] {
            return Err(Error::ShapeMismatch { op, left: left.into(), right: right.into() });
        }
        let algorithm = Algorithm::Runs { twin: R::Recipe::TWIN };
        let routine = Routine { op, algorithm, host: R::Recipe::host_loop::<ByRuns<Id>, M>() };
        Ok(Self { routine, values, axis, ids, result: <R::Output as crate::Element>::DTYPE })
    }

    /// The extents of the result for so many runs.
    pub fn extents(&self, runs: usize) -> Extents {
        let mut extents = self.values.extents;
        extents[self.axis] = runs;
        extents
    }

    /// Writes the folds of as many runs as fit, and the number of all runs.
    ///
    /// # Safety
    ///
    /// Both are borrowed for writing. `target` holds the result's type, and `count` is one `i64`.
    pub unsafe fn write(
        &self,
        target: &Region<M::Handle>,
        count: &Region<M::Handle>,
    ) -> Result<()> {
        let Self { routine, values, axis, ids, .. } = *self;
        same_off_axis(routine.op, &values.extents, &target.extents, axis)?;
        let (sources, targets) =
            ([axis_first(&values, axis), *ids], [axis_first(target, axis), *count]);
        // SAFETY: the extents are checked, and the caller vouches for the targets.
        unsafe {
            match ids.count() {
                0 => fill::<i64, M>(routine.op, count, 0),
                _ => routine.run::<M>(&sources, &targets, None),
            }
        }
    }

    /// The number of runs. On a GPU it waits.
    pub fn count(&self) -> Result<usize> {
        // SAFETY: a target with no element touches no memory, and the count is always written.
        unsafe {
            counted::<M>(self.routine.op, self.ids, &mut |count| {
                self.write(
                    &Region { dtype: self.result, extents: self.extents(0), ..*count },
                    count,
                )
            })
        }
    }

    /// As `write`, for those who know the number.
    ///
    /// # Safety
    ///
    /// As for `write`.
    pub unsafe fn write_uncounted(&self, target: &Region<M::Handle>) -> Result<()> {
        let (op, scalar, mut local) = (self.routine.op, Extents::default(), 0i64);
        // SAFETY: the caller's promise. The count is a local or scratch memory, and is not read.
        unsafe {
            if M::HOST.is_some() {
                let address = (&raw mut local).cast();
                return self.write(
                    target,
                    &Region { address, dtype: DType::I64, extents: scalar, ..*target },
                );
            }
            let count =
                Stored::<M>::unwritten(op, Some(self.ids), DType::I64, scalar, Packing::Any)?;
            self.write(target, &count.region)
        }
    }

    /// # Safety
    ///
    /// There are so many runs, and the delivery is of the result's type.
    pub unsafe fn deliver<D: Delivery<M>>(&self, runs: usize, to: D) -> Result<D::Output> {
        let (op, extents) = (self.routine.op, self.extents(runs));
        let outcome = Outcome { op, extents, packing: Packing::Any, like: Some(self.values) };
        // SAFETY: the target has a row for each run, so all of it is written.
        unsafe { to.deliver(outcome, &mut |target| self.write_uncounted(target)) }
    }
}

const REDUCE_RUNS: &str = "reduce_runs";

type Folded<E, R, S> =
    Result<Tensor<<R as Reducer<<E as Expr>::Element>>::Output, S, <E as Expr>::Space>>;
/// `S` with a segment between each two neighbours of the offsets `O`.
type Between<S, A, O, P> = Replaced<S, A, (Difference<Head<O>, Const<1>>,), P>;

/// Reductions of parts of one axis of an expression, by any of [`reduce`](crate::reduce) but
/// `ArgMin`, `ArgMax` and `LogSumExp`.
///
/// ```
/// use tenspan::{prelude::*, reduce::{Mean, Sum}};
///
/// let x = Tensor::vector([1.0f32, 2.0, 3.0, 5.0]);
/// let (offsets, ids) = (Tensor::vector([0, 1, 1, 4]), Tensor::vector([7, 7, 2, 2]));
/// assert_eq!(x.reduce_segments(Sum, Last, &offsets)?.as_slice(), [1.0, 0.0, 10.0]);
/// assert_eq!(x.reduce_runs(Mean, Last, &ids)?.as_slice(), [1.5, 4.0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Segmenting: Expr {
    /// Reduces the range `offsets[i]..offsets[i + 1]` to position `i`. The minimum or maximum of an
    /// empty range is the value that any other beats. An offset that lies outside the axis, or below
    /// the one before it, is a bad index.
    fn reduce_segments<'i, R: SegmentReducer<Self::Element>, A: AxisArg, P, O>(
        self,
        _reducer: R,
        axis: A,
        offsets: O,
    ) -> Folded<Self, R, Between<Self::Shape, A::Key, O::Shape, P>>
    where
        Self::Shape: HasAxis<A::Key, P>,
        O: IntoExpr<'i, Element: Integer, Shape: HasRank<1>, Memory = Self::Space>,
    {
        arguments!(x = self, offsets: O);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe { by_offsets::<R, Self::Element, O::Element, _, _>([x, offsets], axis, New::TENSOR) }
    }

    /// As [`reduce_segments`](Self::reduce_segments), into an existing tensor.
    fn reduce_segments_into<'i, 'o, R: SegmentReducer<Self::Element>, A: AxisArg, P, O, Out>(
        self,
        _reducer: R,
        axis: A,
        offsets: O,
        out: Out,
    ) -> Result<()>
    where
        Self::Shape: HasAxis<A::Key, P>,
        O: IntoExpr<'i, Element: Integer, Shape: HasRank<1>, Memory = Self::Space>,
        Out: IntoViewMut<'o, Element = R::Output, Memory = Self::Space>,
        Between<Self::Shape, A::Key, O::Shape, P>: SameShape<Out::Shape>,
    {
        const {
            prove(rules::same(
                Between::<Self::Shape, A::Key, O::Shape, P>::OUTLINE,
                Out::Shape::OUTLINE,
            ))
        };
        arguments!(x = self, offsets: O);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            by_offsets::<R, Self::Element, O::Element, _, _>([x, offsets], axis, Existing::new(out))
        }
    }

    /// Reduces each run of neighbours with equal `ids`. On a GPU it waits for the number of runs.
    fn reduce_runs<'i, R: SegmentReducer<Self::Element>, A: AxisArg, P, Ids>(
        self,
        _reducer: R,
        axis: A,
        ids: Ids,
    ) -> Folded<Self, R, Replaced<Self::Shape, A::Key, (usize,), P>>
    where
        Self::Shape: HasAxis<A::Key, P>,
        Ids: IntoExpr<'i, Element: Scalar, Memory = Self::Space>,
        (DimAt<Self::Shape, A::Key, P>,): SameShape<Ids::Shape>,
    {
        arguments!(x = self, ids: Ids);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        let [x, ids] = Stored::<Self::Space>::pair(
            REDUCE_RUNS,
            [(x, Packing::Any), (ids, Packing::Any)],
            None,
        )?;
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            let runs = Runs::new::<R, Self::Element, Ids::Element>(
                REDUCE_RUNS,
                x.source(),
                axis,
                ids.source(),
            )?;
            runs.deliver(runs.count()?, New::TENSOR)
        }
    }

    /// As [`reduce_runs`](Self::reduce_runs), with no wait. It writes as many results as fit to the
    /// start of `out`, and the number of all runs to `count`.
    fn reduce_runs_into<
        'i,
        'o,
        'c,
        R: SegmentReducer<Self::Element>,
        A: AxisArg,
        P,
        Ids,
        Out,
        Count,
    >(
        self,
        _reducer: R,
        axis: A,
        ids: Ids,
        out: Out,
        count: Count,
    ) -> Result<()>
    where
        Self::Shape: HasAxis<A::Key, P> + SameOffAxis<Out::Shape, A::Key, P>,
        Ids: IntoExpr<'i, Element: Scalar, Memory = Self::Space>,
        (DimAt<Self::Shape, A::Key, P>,): SameShape<Ids::Shape>,
        Out: IntoViewMut<'o, Element = R::Output, Memory = Self::Space>,
        Count: IntoViewMut<'c, Element = i64, Shape = (), Memory = Self::Space>,
    {
        arguments!(x = self, ids: Ids);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        let (out, count) = (Existing::new(out), Existing::new(count));
        let [x, ids] = Stored::<Self::Space>::pair(
            REDUCE_RUNS,
            [(x, Packing::Any), (ids, Packing::Any)],
            count.like(),
        )?;
        // SAFETY: the signature gives the element types and the ranks, and both targets are views.
        unsafe {
            Runs::<Self::Space>::new::<R, Self::Element, Ids::Element>(
                REDUCE_RUNS,
                x.source(),
                axis,
                ids.source(),
            )?
            .write(&out.0, &count.0)
        }
    }
}

impl<E: Expr> Segmenting for E {}
