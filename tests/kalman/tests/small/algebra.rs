//! Operators, products and lengths.

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};

use crate::{close, random, theirs, upright};

fn agree<const M: usize, const K: usize, const N: usize>(rng: &mut Rng) {
    let (a, other, b) = (random::<M, K>(rng), random::<M, K>(rng), random::<K, N>(rng));
    let (x, y, z) = (theirs(a), theirs(other), theirs(b));
    close(-a + other * 3.0 - 0.5 * a / 7.0, -x + y * 3.0 - 0.5 * x / 7.0, 0.0);
    let mut changed = a;
    changed += &other;
    changed *= 3.0;
    changed -= a.view();
    changed /= 7.0;
    close(changed, ((x + y) * 3.0 - x) / 7.0, 0.0);
    close(a.elementwise_product(other), x.component_mul(&y), 0.0);
    close(a.transposed(), x.transpose(), 0.0);

    close(a.product(b), x * z, 1e-13);
    close(a.product(other.transpose()), x * y.transpose(), 1e-13);
    close(upright(a.product(b.column(0))), x * z.column(0), 1e-13);
    close(upright(a.row(0).product(b)), (x.row(0) * z).transpose(), 1e-13);
    close(a.column(0).outer(b.row(0)), x.column(0) * z.row(0), 0.0);
    assert_eq!(a.product(b), a.matmul_inline(&b).unwrap());
    let (turned, column) = (a.transposed(), b.view().index_axis(Last, N - 1));
    assert_eq!(a.product(turned), turned.transpose().matmul_inline(a.transpose()).unwrap());
    assert_eq!(a.product(column), a.matmul_inline(column).unwrap());
    let flipped = column.flip(Last);
    assert_eq!(Inline::from(flipped).product(b), flipped.matmul_inline(&b).unwrap());

    let near = |ours: f64, theirs: f64| assert!((ours - theirs).abs() < 1e-13, "{ours} {theirs}");
    near(a.row(0).dot(b.column(0)), x.row(0).transpose().dot(&z.column(0)));
    near(a.magnitude(), x.norm());
    near(a.magnitude_squared(), x.norm_squared());
    near(a.product(other.transpose()).trace(), (x * y.transpose()).trace());
    close(a.normalised().unwrap(), x.normalize(), 1e-15);
}

#[test]
fn operators_and_products_agree_with_nalgebra() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..50 {
        agree::<1, 1, 1>(rng);
        agree::<2, 3, 4>(rng);
        agree::<9, 5, 17>(rng);
        let [a, b] = [random::<3, 1>(rng), random(rng)];
        close(upright(a.column(0).cross(b.column(0))), theirs(a).cross(&theirs(b)), 0.0);
    }
}

#[test]
fn integers_wrap_and_half_floats_accumulate_in_f32() {
    let bytes = Inline::vector([200u8, 100]);
    assert_eq!((bytes + bytes).into_array(), [144, 200]);
    assert_eq!((-bytes / 0).into_array(), [0, 0]);
    assert_eq!(bytes.dot(bytes), (50_000 % 256) as u8);

    // In `f16`, 2048 + 1 is 2048.
    let (long, ones) =
        (Inline::vector([2048.0, 1.0, 1.0].map(f16::from_f32)), Vector::full(f16::ONE));
    assert_eq!(long.dot(ones).to_f32(), 2050.0);
    assert_eq!(long.product(ones).into_array().to_f32(), 2050.0);
    assert_eq!(Matrix::from_diagonal(long).trace().to_f32(), 2050.0);
    assert_eq!(long.magnitude().to_f32(), 2048.0);
}

#[test]
fn a_magnitude_is_right_at_both_ends_of_the_range() {
    for exponent in [-149, -130, -70, 0, 70, 125] {
        let unit = 2f64.powi(exponent) as f32;
        let v = Inline::vector([3.0, -4.0]) * unit;
        assert_eq!(v.magnitude(), 5.0 * unit);
        assert_eq!(v.normalised(), Some(Inline::vector([0.6, -0.8])));
    }
    for unit in [f64::from_bits(1), 2f64.powi(-520), 2f64.powi(1021)] {
        assert_eq!((Inline::vector([3.0, 4.0]) * unit).magnitude(), 5.0 * unit);
    }
    assert_eq!(Inline::vector([1.0, f32::INFINITY]).magnitude(), f32::INFINITY);
    assert!(Inline::vector([1.0, f32::NAN]).magnitude().is_nan());
    for value in [0.0, f32::INFINITY, f32::NAN] {
        assert_eq!(Inline::vector([value, 0.0]).normalised(), None);
    }
}

#[test]
fn empty_tensors_have_the_usual_results() {
    let (tall, wide) = (Matrix::<f32, 2, 0>::zeros(), Matrix::<f32, 0, 3>::zeros());
    assert_eq!(tall.product(wide).into_array(), [[0.0; 3]; 2]);
    assert_eq!(wide.product(Matrix::<f32, 3, 3>::identity()), wide);
    assert_eq!(Matrix::<f32, 2, 2>::identity().product(tall), tall);
    let none = Matrix::<f32, 0, 0>::identity();
    assert_eq!((none.trace(), none.determinant(), none.magnitude()), (0.0, 1.0, 0.0));
    assert_eq!(none.inverse(), Some(none));
}

#[test]
fn generic_code_needs_only_a_float() {
    fn reflect<T: Float, const N: usize>(v: Vector<T, N>, normal: Vector<T, N>) -> Vector<T, N> {
        v - normal * (v.dot(normal) * T::of(2.0))
    }
    assert_eq!(
        reflect(Inline::vector([1.0f32, -2.0]), Inline::vector([0.0, 1.0])).into_array(),
        [1.0, 2.0]
    );
}
