//! Conversions to and from nalgebra's static vectors and matrices, which are stored by columns.

use nalgebra::{ArrayStorage, SMatrix, SVector, Scalar};

use super::{Matrix, Vector};
use crate::Element;

impl<T: Element + Scalar, const N: usize> From<SVector<T, N>> for Vector<T, N> {
    #[inline]
    fn from(vector: SVector<T, N>) -> Self {
        Self::vector(vector.data.0[0])
    }
}

impl<T: Element + Scalar, const N: usize> From<Vector<T, N>> for SVector<T, N> {
    #[inline]
    fn from(vector: Vector<T, N>) -> Self {
        Self::from_data(ArrayStorage([vector.into_array()]))
    }
}

impl<T: Element + Scalar, const R: usize, const C: usize> From<SMatrix<T, R, C>>
    for Matrix<T, R, C>
{
    #[inline]
    fn from(matrix: SMatrix<T, R, C>) -> Self {
        Matrix::matrix(matrix.data.0).transposed()
    }
}

impl<T: Element + Scalar, const R: usize, const C: usize> From<Matrix<T, R, C>>
    for SMatrix<T, R, C>
{
    #[inline]
    fn from(matrix: Matrix<T, R, C>) -> Self {
        Self::from_data(ArrayStorage(matrix.transposed().into_array()))
    }
}
