//! Turning scores into masks.

use super::kinds::Greater;
use crate::ops::lazy::Joining;
use crate::ops::node::{Constant, Node};
use crate::ops::{Expr, Lazy};
use crate::shape::Reduce;
use crate::{Last, Mask, Result, Scalar, Tensor};

type Above<N> = Joining<Greater, N, Constant<<N as Node>::Element, <N as Node>::Memory>>;

/// The two thresholds, on every [`Expr`] of scalars. Both are strict, and NaN passes neither.
///
/// ```
/// use tenspan::prelude::*;
///
/// let scores = Tensor::matrix([[0.2f32, 0.9], [0.5, 0.1]]);
/// let (yes, no) = (Mask::TRUE, Mask::FALSE);
/// assert_eq!(scores.threshold(0.5).eval()?.as_slice(), [no, yes, no, no]);
/// assert_eq!(scores.threshold_rows(0.5)?.as_slice(), [yes, no]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Threshold: Expr<Element: Scalar> {
    /// Whether each value is above `limit`.
    #[inline(always)]
    fn threshold(
        self,
        limit: Self::Element,
    ) -> Lazy<Mask, Self::Shape, Self::Space, Above<Self::Node>> {
        self.greater(limit)
    }

    /// Whether any value along the last axis is above `limit`, in one pass.
    ///
    /// # Errors
    ///
    /// If run-time extents do not match, or there is no room.
    #[inline]
    fn threshold_rows(
        self,
        limit: Self::Element,
    ) -> Result<Tensor<Mask, <Self::Shape as Reduce<Last>>::Output, Self::Space>> {
        self.threshold(limit).any(Last)
    }
}

impl<E: Expr<Element: Scalar>> Threshold for E {}
