//! What only square matrices have.

use core::borrow::Borrow;

use super::scalars::{cast, sum};
use super::{AsInline, Cholesky, HasRows, Lu, Matrix, lu};
use crate::{Const, Float, Inline, Number, Scalar};

impl<T: Number, const N: usize> Matrix<T, N, N> {
    /// Ones on the diagonal, and zeros elsewhere.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn identity() -> Self {
        Self::from_diagonal(Inline::vector([T::one(); N]))
    }

    /// These values on the diagonal, and zeros elsewhere.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_diagonal(values: impl AsInline<T, (Const<N>,)>) -> Self {
        let (values, mut rows) = (values.packed(), [[T::zero(); N]; N]);
        for at in 0..N {
            rows[at][at] = values.borrow().as_array()[at];
        }
        Self::matrix(rows)
    }

    /// The sum of the diagonal.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn trace(&self) -> T {
        sum(N, |at| self.as_array()[at][at].cast::<T::Accumulator>()).cast()
    }
}

impl<T: Float, const N: usize> Matrix<T, N, N> {
    /// The determinant. Rounding can keep that of a singular matrix from being zero, so ask
    /// [`lu`](Self::lu) whether one is singular.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn determinant(&self) -> T {
        let wide: Matrix<T::Accumulator, N, N> = cast(self);
        let a = wide.as_array();
        let minor =
            |row: usize, i: usize, j: usize| a[row][i] * a[row + 1][j] - a[row][j] * a[row + 1][i];
        // With no division, these are exact for small whole numbers.
        let determinant = match N {
            2 => minor(0, 0, 1),
            3 => sum(3, |at| a[0][at] * minor(1, (at + 1) % 3, (at + 2) % 3)),
            _ => lu::determinant(*a),
        };
        determinant.cast()
    }

    /// The inverse, or `None` if the matrix is [singular](Self::lu).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn inverse(&self) -> Option<Self> {
        Some(self.lu()?.inverse())
    }

    /// The `x` for which `self.product(x)` is `b`, or `None` if the matrix is
    /// [singular](Self::lu). `b` is a vector or a matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn solve<S: HasRows<N>>(&self, b: impl AsInline<T, S>) -> Option<Inline<T, S>> {
        Some(self.lu()?.solve(b))
    }

    /// The LU factors with partial pivoting, to solve many systems with this matrix.
    ///
    /// It is `None` if the matrix is singular: a pivot is no larger than its own rounding error, or
    /// is subnormal, infinite or NaN. A matrix that is only small or unevenly scaled is not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lu(&self) -> Option<Lu<T, N>> {
        Lu::new(self)
    }

    /// The Cholesky factor of a symmetric matrix, of which only the lower triangle is read.
    ///
    /// It is `None` if the matrix is [singular](Self::lu) or not positive definite.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn cholesky(&self) -> Option<Cholesky<T, N>> {
        Cholesky::new(self)
    }
}
