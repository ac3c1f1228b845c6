//! Determinants, inverses and the two factorisations.

use fastrand::Rng;
use nalgebra::{Const, DimMin};
use tenspan::small::{Matrix, Vector};
use tenspan::{Expr, Float, Inline, f16};

use crate::{close, random, theirs, upright};

fn narrow<T: Float, const R: usize, const C: usize>(a: Matrix<f64, R, C>) -> Matrix<T, R, C> {
    a.cast().eval_inline().unwrap()
}

fn agree<T: Float, const N: usize>(rng: &mut Rng)
where
    Const<N>: DimMin<Const<N>, Output = Const<N>>,
{
    let (a, b) = (narrow::<T, N, N>(random(rng)), narrow::<T, N, 3>(random(rng)));
    let tolerance = |a: Matrix<T, N, N>| {
        let condition = theirs(a).norm() * theirs(a).try_inverse().unwrap().norm();
        4.0 * condition * T::epsilon().cast::<f64>()
    };
    let (lu, limit) = (theirs(a).lu(), tolerance(a));
    close(a.inverse().unwrap(), lu.try_inverse().unwrap(), limit);
    close(a.solve(b).unwrap(), lu.solve::<Const<N>, Const<3>, _>(&theirs(b)).unwrap(), limit);
    close(
        upright(a.solve(b.column(1)).unwrap()),
        lu.solve::<Const<N>, Const<1>, _>(&theirs(b).column(1)).unwrap(),
        limit,
    );
    assert!((a.determinant().cast::<f64>() / lu.determinant() - 1.0).abs() <= limit);

    let a = a.product(a.transpose()) + Matrix::<T, N, N>::identity() * T::of(0.125);
    let (ours, expected, limit) =
        (a.cholesky().unwrap(), theirs(a).cholesky().unwrap(), tolerance(a));
    close(ours.lower(), expected.l(), limit);
    close(ours.solve(b), expected.solve::<Const<N>, Const<3>, _>(&theirs(b)), limit);
    close(ours.inverse(), expected.inverse(), limit);
}

#[test]
fn solutions_agree_with_nalgebra() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..40 {
        agree::<f64, 1>(rng);
        agree::<f64, 2>(rng);
        agree::<f32, 3>(rng);
        agree::<f16, 3>(rng);
        agree::<f64, 6>(rng);
        agree::<f32, 15>(rng);
    }
}

/// Products of whole numbers through `RANK` columns, which are exactly singular.
fn deficient<T: Float, const N: usize, const RANK: usize>(rng: &mut Rng) {
    let most = [1, 3, 99][rng.usize(..3)];
    let mut whole = |_| T::of(rng.i32(-most..=most).into());
    let (left, right) =
        (Matrix::<T, N, RANK>::from_fn(&mut whole), Matrix::<T, RANK, N>::from_fn(whole));
    let (any, symmetric) = (left.product(right), left.product(left.transpose()));
    assert!(any.lu().is_none(), "{any}");
    assert!(symmetric.cholesky().is_none(), "{symmetric}");
}

#[test]
fn a_singular_matrix_is_none_though_rounding_leaves_it_a_pivot() {
    let counting = Matrix::<f64, 3, 3>::from_fn(|[i, j]| (3 * i + j + 1) as f64);
    assert_eq!((counting.determinant(), counting.inverse()), (0.0, None));
    assert_eq!((counting / 10.0).solve(Vector::<f64, 3>::zeros()), None);
    let rng = &mut Rng::with_seed(3);
    for _ in 0..1000 {
        deficient::<f32, 2, 1>(rng);
        deficient::<f32, 3, 2>(rng);
        deficient::<f64, 4, 2>(rng);
        deficient::<f32, 6, 5>(rng);
        deficient::<f64, 9, 8>(rng);
    }
}

#[test]
fn a_matrix_that_is_small_or_unevenly_scaled_is_not_singular() {
    let scales = Matrix::from_diagonal(Inline::vector([1e-12f32, 1.0, 1e12]));
    let a = Inline::matrix([[4.0f32, 1.0, 2.0], [1.0, 5.0, 1.0], [2.0, 1.0, 6.0]]);
    let x = Inline::vector([1.0, 2.0, 3.0]);
    let scaled = scales.product(a).product(scales);
    let b = scales.product(a.product(x));
    for found in [scaled.solve(b).unwrap(), scaled.cholesky().unwrap().solve(b)] {
        assert!((scales.product(found) - x).magnitude() < 1e-5, "{found}");
    }
    close((a * 1e-30).inverse().unwrap() * 1e-30, theirs(a).try_inverse().unwrap(), 1e-6);
    let hilbert = Matrix::<f64, 9, 9>::from_fn(|[i, j]| 1.0 / (i + j + 1) as f64);
    assert!((hilbert.inverse().unwrap()[[0, 0]] - 81.0).abs() < 0.01);
    assert!(hilbert.cholesky().is_some());
}

#[test]
fn pivoting_passes_zeros_and_tiny_values_on_the_diagonal() {
    let cycle = Matrix::<f32, 4, 4>::from_fn(|[i, j]| f32::from((i + 1) % 4 == j));
    assert_eq!((cycle.inverse(), cycle.determinant()), (Some(cycle.transposed()), -1.0));
    let tiny = Inline::matrix([[1e-20f32, 1.0], [1.0, 1.0]]);
    assert_eq!(tiny.solve(Inline::vector([1.0, 2.0])), Some(Inline::vector([1.0, 1.0])));
    assert_eq!(Matrix::<f32, 4, 4>::full(1.0).determinant(), 0.0);
}

#[test]
fn values_that_are_not_finite_and_matrices_that_are_not_definite_are_none() {
    for [i, j] in tenspan::Shape::indices((3, 3)) {
        for bad in [f32::NAN, f32::INFINITY] {
            let mut a = Matrix::<f32, 3, 3>::identity();
            a[[i, j]] = bad;
            assert!(a.lu().is_none(), "{a}");
            assert_eq!(a.cholesky().is_none(), i >= j, "{a}");
        }
    }
    assert!(Inline::matrix([[1.0, 2.0], [2.0, 1.0]]).cholesky().is_none());
    assert!(Inline::matrix([[-1.0]]).cholesky().is_none());
}
