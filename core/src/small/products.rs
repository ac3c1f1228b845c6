//! Matrix products, and the transpose.

use core::borrow::Borrow;

use super::scalars::{self, pairs};
use super::{AsInline, Matrix};
use crate::ops::packed;
use crate::shape::{ConstShape, MatMul, RankAtMost};
use crate::{Element, Inline, Number};

impl<T: Number, S: ConstShape> Inline<T, S> {
    /// The matrix product with a matrix or a vector. Half floats accumulate in `f32`, and integers
    /// wrap.
    ///
    /// ```
    /// use tenspan::Inline;
    ///
    /// let f = Inline::matrix([[1, 2], [0, 1]]);
    /// assert_eq!(f.product(f.transposed()), Inline::matrix([[5, 2], [2, 1]]));
    /// assert_eq!(f.product(Inline::vector([1, 1])), Inline::vector([3, 1]));
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn product<R, Out>(&self, right: impl AsInline<T, R>) -> Inline<T, Out>
    where
        R: ConstShape + RankAtMost<(usize, usize)>,
        S: MatMul<R, Output = Out>,
        Out: ConstShape,
    {
        packed::product::<T, R, Out>(self.as_slice(), right.packed().borrow().as_slice())
    }

    /// The product of the two elements at each index.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn elementwise_product(&self, other: impl AsInline<T, S>) -> Self {
        pairs(self, other.packed().borrow(), scalars::mul)
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Matrix<T, ROWS, COLUMNS> {
    /// A copy with rows and columns exchanged. [`transpose`](Self::transpose) gives a view.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn transposed(&self) -> Matrix<T, COLUMNS, ROWS> {
        self.transpose().into()
    }
}
