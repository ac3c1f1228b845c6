use std::vec;
use std::vec::Vec;

use super::*;
use crate::{Scalar, bf16, f16};

/// Row-major, column-major, or with gaps in both directions.
fn matrix<T>(values: &mut [T], [rows, columns]: [usize; 2], style: u8) -> Matrix<T> {
    let steps = [[columns, 1], [1, rows], [2 * columns, 2]][usize::from(style)];
    Matrix { first: values.as_mut_ptr(), strides: steps.map(|it| (it * size_of::<T>()) as isize) }
}

fn check<T: Number>(random: &mut fastrand::Rng, [m, k, n]: [usize; 3], bits: usize) {
    let styles = [(); 3].map(|()| random.u8(..3));
    let mut values = |len| (0..2 * len).map(|_| random.i8(-3..=3).cast()).collect::<Vec<T>>();
    let (mut a, mut b, mut c) = (values(m * k), values(k * n), vec![99u8.cast::<T>(); 2 * m * n]);
    let (left, right) = (matrix(&mut a, [m, k], styles[0]), matrix(&mut b, [k, n], styles[1]));
    let mut expected = c.clone();
    let first = Product { target: matrix(&mut c, [m, n], styles[2]), left, right, m, k, n };
    let target = matrix(&mut expected, [m, n], styles[2]);
    // SAFETY: each matrix lies in a vector of its own.
    unsafe {
        large("test", Batch { first, count: 1, steps: [0; 3] }, bits).unwrap();
        plain::multiply(&Product { target, ..first });
    }
    assert!(c == expected, "{} {m}x{k}x{n}, {styles:?}, {bits} bits", T::DTYPE);
}

#[test]
fn each_width_of_vector_agrees_with_plain_loops_across_the_edges_of_blocks() {
    let random = &mut fastrand::Rng::with_seed(1);
    let edges =
        [[1, 9, 3100], [3, 1100, 37], [4, 20, 800], [5, 270, 33], [1040, 3, 9], [7, 2, 1100]];
    for bits in [128, 256, 512] {
        for check in [check::<f32>, check::<f64>, check::<f16>, check::<bf16>] {
            for extents in if cfg!(miri) { &[][..] } else { &edges } {
                check(random, *extents, bits);
            }
            for _ in 0..if cfg!(miri) { 1 } else { 12 } {
                let extents = [30, 40, 70].map(|most| random.usize(1..most));
                check(random, extents, bits);
            }
        }
    }
}
