//! Inputs, and the naive loops that results are held against.

use std::thread;

use tenspan::{DType, Scalar};

use crate::{Case, Op};

/// The length of one piece of `count` items for each thread.
fn piece(count: usize) -> usize {
    count.div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1)
}

/// Seeded values: any byte for `u8`, and floats from -64 to 320, so that a cast to `u8` saturates.
pub fn random_values<T: Scalar>(count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    thread::scope(|scope| {
        for (piece, seed) in values.chunks_mut(piece(count)).zip(1..) {
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                piece.fill_with(|| match T::DTYPE {
                    DType::U8 => random.u8(..).cast(),
                    _ => (random.f64() * 384.0 - 64.0).cast(),
                });
            });
        }
    });
    values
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

/// Whether `output` is the case's result for `input`, the whole row-major input.
///
/// A float sum may be off by `1e-6` of the sum of magnitudes. All else must be exact.
pub fn check<T: Scalar, U: Scalar>(case: &Case, input: &[T], output: &[U]) -> bool {
    assert_eq!((T::DTYPE, input.len()), (case.dtype, case.input_count()));
    assert_eq!((U::DTYPE, output.len()), (case.output_dtype(), case.output_count()));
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
    };
    let (length, base) = (piece(output.len()), case.view_offset() as isize);
    thread::scope(|scope| {
        let check = |(at, piece): (usize, _)| {
            let offsets = offsets(base, &shape, &strides, at * length);
            scope.spawn(move || <[U]>::iter(piece).zip(offsets).all(agrees))
        };
        let pieces: Vec<_> = output.chunks(length).enumerate().map(check).collect();
        pieces.into_iter().all(|piece| piece.join().expect("the reference does not panic"))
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
