//! Matrix products, and the transpose.

use core::borrow::Borrow;

use super::scalars::{self, add, cast, pairs, wide_mul};
use super::{AsInline, Matrix};
use crate::shape::{ConstShape, MatMul, RankAtMost};
use crate::{Element, Inline, Number, Shape};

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
        multiply(self, right.packed().borrow())
    }

    /// The product of the two elements at each index.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn elementwise_product(&self, other: impl AsInline<T, S>) -> Self {
        pairs(self, other.packed().borrow(), scalars::mul)
    }
}

/// Adds up whole rows of `right`, which suits vector instructions.
#[cfg_attr(not(debug_assertions), inline(always))]
fn multiply<T: Number, L: ConstShape, R: ConstShape, Out: ConstShape>(
    left: &Inline<T, L>,
    right: &Inline<T, R>,
) -> Inline<T, Out> {
    let (inner, columns) = const { (extent::<R>(0), extent::<R>(1)) };
    let mut result = Inline::<T::Accumulator, Out>::zeros();
    let (sums, left, right) = (result.as_mut_slice(), left.as_slice(), right.as_slice());
    for row in 0..left.len().checked_div(inner).unwrap_or(0) {
        let (sums, factors) = (&mut sums[row * columns..], &left[row * inner..]);
        for column in 0..columns {
            sums[column] = wide_mul(factors[0], right[column]);
        }
        for at in 1..inner {
            for column in 0..columns {
                let term = wide_mul(factors[at], right[at * columns + column]);
                sums[column] = add(sums[column], term);
            }
        }
    }
    cast(&result)
}

/// An axis that is missing counts as 1.
const fn extent<S: Shape>(axis: usize) -> usize {
    match S::OUTLINE.extent(axis) {
        Some(extent) => extent,
        None => 1,
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Matrix<T, ROWS, COLUMNS> {
    /// A copy with rows and columns exchanged. [`transpose`](Self::transpose) gives a view.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn transposed(&self) -> Matrix<T, COLUMNS, ROWS> {
        self.transpose().into()
    }
}
