//! Gaussian elimination with partial pivoting.

use core::borrow::Borrow;

use super::scalars::cast;
use super::triangular::{is_sound, substitute, unrolled};
use super::{AsInline, HasRows, Matrix};
use crate::{Float, Inline};

/// The factors of a matrix that is not singular, from [`Inline::lu`]. Half floats are factored in
/// `f32`.
#[derive(Clone, Copy, Debug)]
pub struct Lu<T: Float, const N: usize>(Factors<T::Accumulator, N>);

impl<T: Float, const N: usize> Lu<T, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(matrix: &Matrix<T, N, N>) -> Option<Self> {
        let factors = Factors::new(cast::<T, T::Accumulator, _>(matrix).into_array());
        let mut is_regular = true;
        unrolled!(k < N => {
            let (lower, upper) = factors.triangles();
            is_regular &= is_sound::<_, N>(k, upper(k, k), lower, upper);
        });
        is_regular.then_some(Self(factors))
    }

    /// The `x` whose product with the matrix is `b`, a vector or a matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn solve<S: HasRows<N>>(&self, b: impl AsInline<T, S>) -> Inline<T, S> {
        let b: Inline<T::Accumulator, S> = cast(b.packed().borrow());
        let mut x = b;
        let (from, to, columns) = (b.as_slice(), x.as_mut_slice(), S::COLUMNS);
        // A search, since an index that is read from memory would keep `b` out of registers.
        unrolled!(row < N => for source in 0..N {
            if self.0.order[row] == source {
                for at in 0..columns {
                    to[row * columns + at] = from[source * columns + at];
                }
            }
        });
        let (lower, upper) = self.0.triangles();
        substitute::<_, N>(to, columns, lower, upper);
        cast(&x)
    }

    /// The inverse of the matrix.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn inverse(&self) -> Matrix<T, N, N> {
        self.solve(Matrix::<T, N, N>::identity())
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn determinant<W: Float, const N: usize>(matrix: [[W; N]; N]) -> W {
    let Factors { rows, is_odd, .. } = Factors::new(matrix);
    let mut product = if is_odd { -W::one() } else { W::one() };
    for k in 0..N {
        product = product * rows[k][k];
    }
    product
}

#[derive(Clone, Copy, Debug)]
struct Factors<W, const N: usize> {
    /// `U`, and below its diagonal `L`, whose own diagonal is all ones.
    rows: [[W; N]; N],
    /// The row of the matrix that each row stands for.
    order: [usize; N],
    /// Whether an odd number of swaps gave that order.
    is_odd: bool,
}

impl<W: Float, const N: usize> Factors<W, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(mut rows: [[W; N]; N]) -> Self {
        let (mut order, mut is_odd): ([usize; N], _) = (core::array::from_fn(|row| row), false);
        unrolled!(k < N => {
            // Each better row is swapped up at once, so that no index depends on the values.
            for row in k + 1..N {
                if rows[row][k].abs() > rows[k][k].abs() {
                    (rows[k], rows[row]) = (rows[row], rows[k]);
                    (order[k], order[row], is_odd) = (order[row], order[k], !is_odd);
                }
            }
            // Below a pivot of zero all are zero, and are left so.
            let pivot = if rows[k][k].is_zero() { W::one() } else { rows[k][k] };
            for row in k + 1..N {
                let factor = rows[row][k] / pivot;
                rows[row][k] = factor;
                for column in k + 1..N {
                    rows[row][column] = rows[row][column] - factor * rows[k][column];
                }
            }
        });
        Self { rows, order, is_odd }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn triangles(&self) -> (impl Fn(usize, usize) -> W, impl Fn(usize, usize) -> W) {
        let upper = |row: usize, column: usize| self.rows[row][column];
        (move |row, column| if row == column { W::one() } else { upper(row, column) }, upper)
    }
}
