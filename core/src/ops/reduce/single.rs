//! The reductions that are one fold, which scans, segments and scatters can use.

use super::fold::Fold;
use super::picks::Extreme;
use super::recipe::{ByWidth, Plain, Recipe, Total, is_double};
use super::sums::{Compensated, Multiplying};
use super::{Reducer, reducers};
use crate::program::{HostLoop, Twin};
use crate::{Number, Scalar, Space};

/// One algorithm's code for the host, for any fold.
pub trait FoldLoop {
    fn of<F: Fold>() -> HostLoop;
}

/// A recipe that is one fold, and needs no positions.
pub trait OneFold: Recipe {
    const TWIN: Twin;

    /// The loop `L` for it, if `M` is the host.
    fn host_loop<L: FoldLoop, M: Space>() -> Option<HostLoop>;
}

impl<F: Fold> OneFold for Plain<F> {
    const TWIN: Twin = F::TWIN;

    fn host_loop<L: FoldLoop, M: Space>() -> Option<HostLoop> {
        if const { M::HOST.is_some() } { Some(L::of::<F>()) } else { None }
    }
}

impl<A: Fold, B: Fold<Item = A::Item, Output = A::Output>> OneFold for ByWidth<A, B> {
    const TWIN: Twin = if is_double::<A::Item>() { B::TWIN } else { A::TWIN };

    fn host_loop<L: FoldLoop, M: Space>() -> Option<HostLoop> {
        if const { is_double::<A::Item>() } {
            Plain::<B>::host_loop::<L, M>()
        } else {
            Plain::<A>::host_loop::<L, M>()
        }
    }
}

/// A reduction of segments of `T`: any but `argmin`, `argmax` and `logsumexp`.
#[diagnostic::on_unimplemented(
    message = "the reduction `{Self}` does not apply to segments of `{T}`",
    note = "`ArgMin`, `ArgMax` and `LogSumExp` reduce only whole axes"
)]
pub trait SegmentReducer<T>: Reducer<T, Recipe: OneFold> {}

#[diagnostic::do_not_recommend]
impl<T, R: Reducer<T, Recipe: OneFold>> SegmentReducer<T> for R {}

/// A reduction that can scan `T`: `Sum`, `Prod`, `Min` or `Max`.
#[diagnostic::on_unimplemented(
    message = "there is no scan of `{T}` by `{Self}`",
    note = "`Sum` and `Prod` scan numbers, and `Min` and `Max` any scalar"
)]
pub trait Cumulative<T>: Reducer<T> {
    #[doc(hidden)]
    type Running: OneFold<Item = T, Output = Self::Output>;
}

macro_rules! cumulative {
    ($($Reducer:ident: $Bound:ident = $Running:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: $Bound> Cumulative<T> for reducers::$Reducer {
            type Running = $Running;
        }
    )*};
}

cumulative! {
    Sum: Number = ByWidth<Total<T>, Compensated<T>>;
    Prod: Number = Plain<Multiplying<T>>;
    Min: Scalar = Plain<Extreme<T, false>>;
    Max: Scalar = Plain<Extreme<T, true>>;
}
