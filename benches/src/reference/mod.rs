//! The naive loops that results are held against, on all cores.

pub(crate) mod algorithms;
mod formulas;

use std::thread;

use tenspan::{DType, Scalar};

use crate::inputs::piece;
use crate::{Case, Op};

/// Whether `holds` for each thread's share of `0..count`.
fn on_threads(count: usize, holds: &(dyn Fn(std::ops::Range<usize>) -> bool + Sync)) -> bool {
    let length = piece(count);
    thread::scope(|scope| {
        let spawn = |start| scope.spawn(move || holds(start..count.min(start + length)));
        let pieces: Vec<_> = (0..count).step_by(length).map(spawn).collect();
        pieces.into_iter().all(|piece| piece.join().expect("the reference does not panic"))
    })
}

/// The offsets of a strided view's elements in row-major order, from element `start` on.
fn offsets(
    base: isize,
    shape: &[usize],
    strides: &[isize],
    mut start: usize,
) -> impl Iterator<Item = isize> {
    let (mut index, mut offset) = ([0; 6], base);
    for axis in (0..shape.len()).rev() {
        (index[axis], start) = (start % shape[axis], start / shape[axis]);
        offset += index[axis] as isize * strides[axis];
    }
    std::iter::repeat_with(move || {
        let current = offset;
        for axis in (0..shape.len()).rev() {
            index[axis] += 1;
            offset += strides[axis];
            if index[axis] < shape[axis] {
                break;
            }
            offset -= shape[axis] as isize * strides[axis];
            index[axis] = 0;
        }
        current
    })
}

/// Whether `output` is the case's result for `input`, its whole input.
///
/// A float sum may be off by `1e-6` of the sum of magnitudes, and a variance or a formula by what
/// `reference/formulas.rs` allows. All else must be exact.
pub fn check<T: Scalar, U: Scalar>(case: &Case, input: &[T], output: &[U]) -> bool {
    assert_eq!((T::DTYPE, input.len()), (case.dtype, case.input_count()));
    assert_eq!((U::DTYPE, output.len()), (case.output_dtype(), case.output_count()));
    if matches!(case.op, Op::Var(_) | Op::Apply(_)) {
        return formulas::check(case, &|at| input[at].cast(), &|at| output[at].cast());
    }
    let (mut shape, mut strides) = (case.view_shape(), case.view_strides());
    let (inner_shape, inner_strides) = match case.op {
        Op::Sum(Some(at)) | Op::Max(Some(at)) => (vec![shape.remove(at)], vec![strides.remove(at)]),
        Op::Sum(None) | Op::Max(None) => (shape.split_off(0), strides.split_off(0)),
        _ => (vec![], vec![]),
    };
    let reduced = |offset| {
        let offsets = offsets(offset, &inner_shape, &inner_strides, 0);
        offsets.take(inner_shape.iter().product()).map(|at| input[at as usize].cast::<f64>())
    };
    let agrees = |(&actual, offset): (&U, isize)| match case.op {
        Op::Copy | Op::Cast(_) => actual == input[offset as usize].cast(),
        Op::Normalise(_) => {
            actual == ((input[offset as usize].cast::<f32>() - 114.0) * 0.017).cast()
        }
        Op::Max(_) => actual.cast::<f64>() == reduced(offset).fold(f64::MIN, f64::max),
        Op::Sum(_) => {
            let (sum, size) = reduced(offset).fold((0.0, 0.0), |(a, b), x| (a + x, b + x.abs()));
            let slack = if U::DTYPE == DType::U64 { 0.0 } else { 1e-6 * size };
            (actual.cast::<f64>() - sum).abs() <= slack
        }
        Op::Var(_) | Op::Apply(_) | Op::Run(_) => unreachable!("checked elsewhere"),
    };
    on_threads(output.len(), &|range| {
        let offsets = offsets(case.view_offset() as isize, &shape, &strides, range.start);
        output[range].iter().zip(offsets).all(agrees)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(rest: &str) -> Case {
        Case::parse(&format!(r#"{{"name": "a", "dtype": "u8", "shape": [2, 3], {rest}}}"#)).unwrap()
    }

    #[test]
    fn right_results_pass_and_wrong_ones_fail() {
        let input = [1u8, 2, 3, 4, 5, 6];
        let transpose = case(r#""op": "copy", "permute": [1, 0]"#);
        assert!(check(&transpose, &input, &[1u8, 4, 2, 5, 3, 6]));
        assert!(!check(&transpose, &input, &input));
        let sum = case(r#""op": "sum", "axis": 0"#);
        assert!(check(&sum, &input, &[5u64, 7, 9]));
        assert!(!check(&sum, &input, &[5u64, 7, 8]));
        assert!(check(&case(r#""op": "max""#), &input, &[6u8]));
    }
}
