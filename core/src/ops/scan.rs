//! Running sums, products, minima and maxima.

use super::Expr;
use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome};
use super::packing::{Packing, reshaped};
use super::reduce::{Cumulative, Fold, FoldLoop, OneFold, Reducer, reducers};
use super::stored::Stored;
use crate::host::algorithms;
use crate::program::{Algorithm, HostLoop, Routine};
use crate::shape::position::number;
use crate::shape::rules::{self, prove};
use crate::shape::{AxisArg, HasAxis, SameShape};
use crate::{IntoViewMut, Number, Result, Scalar, Shape, Space, Tensor};

/// Which items a scan combines at each position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// That item and all before it.
    Inclusive,
    /// All before it. The first result is that of no item: 0, 1, or the value that any other beats.
    Exclusive,
    /// That item and all after it.
    InclusiveBackward,
    /// All after it.
    ExclusiveBackward,
}

struct ScanLoop;

impl FoldLoop for ScanLoop {
    fn of<F: Fold>() -> HostLoop {
        algorithms::scan::run::<F>
    }
}

#[inline]
fn routine<R: Cumulative<T>, T, M: Space>(op: &'static str, kind: Scan) -> Routine {
    let (is_exclusive, is_backward) = match kind {
        Scan::Inclusive => (false, false),
        Scan::Exclusive => (true, false),
        Scan::InclusiveBackward => (false, true),
        Scan::ExclusiveBackward => (true, true),
    };
    let algorithm = Algorithm::Scan { twin: R::Running::TWIN, is_exclusive, is_backward };
    Routine { op, algorithm, host: R::Running::host_loop::<ScanLoop, M>() }
}

/// # Safety
///
/// The routine is a scan from the type of `x` to that of the delivery.
unsafe fn scan<M: Space, D: Delivery<M>>(
    routine: Routine,
    x: Argument<'_, M::Handle>,
    axis: usize,
    to: D,
) -> Result<D::Output> {
    let (op, packing) = (routine.op, Packing::RowMajor);
    let x = Stored::<M>::of(op, x, packing, to.like())?;
    let extents = x.region.extents;
    let count = |axes: &[usize]| axes.iter().product();
    let block = [count(&extents[..axis]), extents[axis], count(&extents[axis + 1..])];
    // SAFETY: both sides are packed with the same extents, and the scan writes every element.
    unsafe {
        to.deliver(Outcome { op, extents, packing, like: Some(x.source()) }, &mut |target| {
            match block.contains(&0) {
                true => Ok(()),
                false => routine.run::<M>(
                    &[reshaped(&x.region, &block)],
                    &[reshaped(target, &block)],
                    None,
                ),
            }
        })
    }
}

type Scanned<E, R> = Result<
    Tensor<<R as Reducer<<E as Expr>::Element>>::Output, <E as Expr>::Shape, <E as Expr>::Space>,
>;

macro_rules! inclusive {
    ($($(#[$doc:meta])* $method:ident $Reducer:ident: $Bound:ident;)*) => {$(
        $(#[$doc])*
        fn $method<A: AxisArg, P>(self, axis: A) -> Scanned<Self, reducers::$Reducer>
        where
            Self::Element: $Bound,
            Self::Shape: HasAxis<A::Key, P>,
        {
            arguments!(x = self);
            let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
            let routine = routine::<reducers::$Reducer, Self::Element, Self::Space>;
            // SAFETY: the reducer gives both types.
            unsafe { scan(routine(stringify!($method), Scan::Inclusive), x, axis, New::TENSOR) }
        }
    )*};
}

/// The scans of an expression along one axis. Each runs at once, and fails only if run-time extents
/// do not match or there is no room.
///
/// ```
/// use tenspan::{Scan, prelude::*, reduce::Max};
///
/// let x = Tensor::vector([3, 1, 4, 1]);
/// assert_eq!(x.cumsum(Last)?.as_slice(), [3i64, 4, 8, 9]);
/// assert_eq!(x.scan(Max, Last, Scan::InclusiveBackward)?.as_slice(), [4, 4, 4, 1]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Scanning: Expr {
    inclusive! {
        /// The running sum, in the accumulator type. Its rounding errors do not pile up.
        cumsum Sum: Number;
        /// The running product, in the accumulator type.
        cumprod Prod: Number;
        /// The running minimum. NaN wins.
        cummin Min: Scalar;
        /// The running maximum. NaN wins.
        cummax Max: Scalar;
    }

    /// Any kind of scan by [`Sum`](reducers::Sum), [`Prod`](reducers::Prod), [`Min`](reducers::Min)
    /// or [`Max`](reducers::Max).
    fn scan<R: Cumulative<Self::Element>, A: AxisArg, P>(
        self,
        _reducer: R,
        axis: A,
        kind: Scan,
    ) -> Scanned<Self, R>
    where
        Self::Shape: HasAxis<A::Key, P>,
    {
        arguments!(x = self);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        // SAFETY: the reducer gives both types.
        unsafe {
            scan(routine::<R, Self::Element, Self::Space>("scan", kind), x, axis, New::TENSOR)
        }
    }

    /// As [`scan`](Self::scan), into an existing tensor.
    fn scan_into<'o, R: Cumulative<Self::Element>, A: AxisArg, P, Out>(
        self,
        _reducer: R,
        axis: A,
        kind: Scan,
        out: Out,
    ) -> Result<()>
    where
        Self::Shape: HasAxis<A::Key, P> + SameShape<Out::Shape>,
        Out: IntoViewMut<'o, Element = R::Output, Memory = Self::Space>,
    {
        const { prove(rules::same(Self::Shape::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(x = self);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        let routine = routine::<R, Self::Element, Self::Space>("scan", kind);
        // SAFETY: the reducer gives both types.
        unsafe { scan(routine, x, axis, Existing::new(out)) }
    }
}

impl<E: Expr> Scanning for E {}
