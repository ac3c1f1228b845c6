//! The filter itself.

use tenspan::Inline;
use tenspan::small::Matrix;
use tenspan_kalman::{Filter, track};

use crate::{close, random, theirs, upright};

#[test]
fn it_finds_a_velocity_with_no_allocation() {
    let mut filter = Filter { x: Inline::zeros(), p: Matrix::identity() };
    let velocity = Inline::vector([1.0, -2.0]);
    let allocations = allocation_counter::measure(|| {
        for step in 1..=100 {
            track(&mut filter, velocity * (0.1 * step as f32), 0.1).unwrap();
        }
    });
    assert_eq!(allocations.count_total, 0);
    assert!((filter.x - Inline::vector([10.0, -20.0, 1.0, -2.0])).magnitude() < 1e-2, "{filter:?}");
    assert!(filter.position().trace() < 0.01);
}

#[test]
fn a_step_agrees_with_the_textbook_in_nalgebra() {
    let rng = &mut fastrand::Rng::with_seed(5);
    let values = random::<6, 6>(rng);
    let f = Matrix::<f32, 6, 6>::from_fn(|at| values[at] as f32);
    let (h, q, r) =
        (Inline::matrix([f.row(4).into_array(), [1.0; 6]]), Matrix::identity(), Matrix::identity());
    let (mut filter, residual) =
        (Filter { x: Inline::zeros(), p: q * 2.0 }, Inline::vector([1.0, -3.0]));
    filter.predict(filter.x, &f, &q);
    filter.update(residual, &h, &r).unwrap();

    let (f, h) = (theirs(f), theirs(h));
    let p = f * f.transpose() * 2.0 + theirs(q);
    let gain = p * h.transpose() * (h * p * h.transpose() + theirs(r)).try_inverse().unwrap();
    close(upright(filter.x), gain * theirs(upright(residual)), 1e-5);
    close(filter.p, p - gain * h * p, 1e-5);
}

#[test]
fn a_measurement_with_a_singular_covariance_changes_nothing() {
    let before = Filter::<2> { x: Inline::zeros(), p: Matrix::identity() };
    let (mut filter, twice) = (before, Inline::matrix([[0.1, 0.7], [0.3, 2.1]]));
    assert_eq!(filter.update(Inline::vector([1.0, 1.0]), &twice, &Inline::zeros()), None);
    assert_eq!(filter, before);
}
