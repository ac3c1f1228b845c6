//! The algebra of small tensors, held against nalgebra, and the filter that is written with it.

mod algebra;
#[cfg(feature = "conversions")]
mod conversions;
mod filter;
mod solving;
mod values;

use fastrand::Rng;
use nalgebra::SMatrix;
use tenspan::Scalar;
use tenspan::small::{Matrix, Vector};

fn random<const R: usize, const C: usize>(rng: &mut Rng) -> Matrix<f64, R, C> {
    Matrix::<f64, R, C>::from_fn(|_| 2.0 * rng.f64() - 1.0)
}

fn theirs<T: Scalar, const R: usize, const C: usize>(a: Matrix<T, R, C>) -> SMatrix<f64, R, C> {
    SMatrix::from_fn(|row, column| a[[row, column]].cast())
}

fn upright<T: Scalar, const N: usize>(v: Vector<T, N>) -> Matrix<T, N, 1> {
    Matrix::matrix([v.into_array()]).transposed()
}

/// No element is further off than `tolerance` times the largest.
#[track_caller]
fn close<T: Scalar, const R: usize, const C: usize>(
    ours: Matrix<T, R, C>,
    expected: SMatrix<f64, R, C>,
    tolerance: f64,
) {
    let limit = tolerance * expected.amax();
    let gaps = theirs(ours) - expected;
    assert!(gaps.iter().all(|gap| gap.abs() <= limit), "{ours}\nis not\n{expected:?}");
}
