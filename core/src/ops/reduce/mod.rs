//! Reductions: the folds, the formulas that are built on them, and running one at once.

mod eager;
mod fold;
mod moments;
mod over;
pub mod picks;
mod recipe;
pub mod reducers;
mod single;
mod sums;
mod table;
mod twins;

pub(super) use eager::{to_new, to_value, to_view};
pub use fold::Fold;
pub use over::Over;
pub(super) use over::{OnRows, kept};
pub(super) use recipe::Softmax;
pub use recipe::{Recipe, Rows, Total};
pub use single::{Cumulative, FoldLoop, OneFold, SegmentReducer};
pub(super) use table::{reduction_rows, result_type};
pub use twins::{SUM, twins};

use crate::program::AxisSet;
use crate::seal::Seal;
use crate::shape::rules::{self, Verdict};
use crate::shape::{AxisArg, Reduce};
use crate::{Mask, Scalar, Shape};

/// A reduction that applies to elements of type `T`: one of the types in [`reduce`](crate::reduce).
#[diagnostic::on_unimplemented(message = "the reduction `{Self}` does not apply to `{T}`")]
pub trait Reducer<T>: Copy {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The element type of the result.
    type Output: Scalar;
    #[doc(hidden)]
    type Recipe: Recipe<Item = T, Output = Self::Output>;
    #[doc(hidden)]
    const NAME: &'static str;
    /// Whether an empty row is an error.
    #[doc(hidden)]
    const PICKS: bool;
}

/// [`Mask`], as a bound.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Mask`",
    note = "a comparison such as `not_equal(0)` gives one"
)]
pub trait IsMask: Scalar {}

#[diagnostic::do_not_recommend]
impl IsMask for Mask {}

/// That no axis is named twice.
pub(crate) const fn rule<S: Shape + Reduce<A, P>, A, P>() -> Verdict {
    match S::AXES {
        Some(axes) => rules::distinct(axes, S::OUTLINE),
        None => None,
    }
}

/// The axes that `axes` names, where `Key` is its key or that inside `Keep`.
#[inline(always)]
pub(super) fn axis_set<S: Reduce<Key, P>, Key, P>(axes: impl AxisArg) -> AxisSet {
    match const { if let Some(axes) = S::AXES { Some(AxisSet::of(axes)) } else { None } } {
        Some(fixed) => fixed,
        None => AxisSet::of(&axes.chosen()[..1]),
    }
}
