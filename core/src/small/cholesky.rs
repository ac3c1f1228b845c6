//! The factorisation `A = L Lᵀ`.

use core::borrow::Borrow;

use super::scalars::{cast, sum};
use super::triangular::{is_sound, substitute, unrolled};
use super::{AsInline, HasRows, Matrix};
use crate::kernel::Math;
use crate::{Float, Inline};

/// The factor of a symmetric, positive definite matrix, from [`Inline::cholesky`]. Half floats are
/// factored in `f32`.
#[derive(Clone, Copy, Debug)]
pub struct Cholesky<T: Float, const N: usize>(Matrix<T::Accumulator, N, N>);

impl<T: Float, const N: usize> Cholesky<T, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(matrix: &Matrix<T, N, N>) -> Option<Self> {
        let wide: Matrix<T::Accumulator, N, N> = cast(matrix);
        Some(Self(Inline::matrix(factor(wide.as_array())?)))
    }

    /// The lower triangular `L` for which `L.product(L.transposed())` is the matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lower(&self) -> Matrix<T, N, N> {
        cast(&self.0)
    }

    /// The `x` whose product with the matrix is `b`, a vector or a matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn solve<S: HasRows<N>>(&self, b: impl AsInline<T, S>) -> Inline<T, S> {
        let mut x: Inline<T::Accumulator, S> = cast(b.packed().borrow());
        let l = self.0.as_array();
        substitute::<_, N>(x.as_mut_slice(), S::COLUMNS, |i, j| l[i][j], |i, j| l[j][i]);
        cast(&x)
    }

    /// The inverse of the matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn inverse(&self) -> Matrix<T, N, N> {
        self.solve(Matrix::<T, N, N>::identity())
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn factor<W: Float, const N: usize>(a: &[[W; N]; N]) -> Option<[[W; N]; N]> {
    let (mut l, mut is_definite) = ([[W::zero(); N]; N], true);
    unrolled!(k < N => {
        let pivot = a[k][k] - sum(k, |at| l[k][at] * l[k][at]);
        is_definite &= pivot > W::zero();
        is_definite &= is_sound::<W, N>(k, pivot, |i, j| l[i][j], |i, j| l[j][i]);
        l[k][k] = Math::sqrt(pivot);
        for row in k + 1..N {
            l[row][k] = (a[row][k] - sum(k, |at| l[row][at] * l[k][at])) / l[k][k];
        }
    });
    is_definite.then_some(l)
}
