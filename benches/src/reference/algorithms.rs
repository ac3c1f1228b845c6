//! Scans, sorts and indexing in `f64`, which holds every value of a case exactly.

use tenspan::{DType, Scalar};

use super::formulas::Values;
use super::{offsets, on_threads};
use crate::{Algorithm, Case, with_float};

/// What a run has written, each in row-major order.
pub struct Outputs<'a> {
    pub values: Values<'a>,
    pub len: usize,
    pub sums: Values<'a>,
    pub positions: &'a [i64],
}

/// Whether `holds` for each row of the view along `axis`, given where the output has its elements.
fn each_row(
    case: &Case,
    input: Values,
    axis: usize,
    holds: impl Fn(&[f64], &dyn Fn(usize) -> usize) -> bool + Sync,
) -> bool {
    let (mut shape, mut strides) = (case.view_shape(), case.view_strides());
    let (len, step, written) =
        (shape.remove(axis), strides.remove(axis), case.output_shape()[axis]);
    let inner: usize = shape[axis..].iter().product();
    on_threads(shape.iter().product(), &|rows| {
        let starts = offsets(case.view_offset() as isize, &shape, &strides, rows.start);
        rows.zip(starts).all(|(row, start)| {
            let x: Vec<_> =
                (0..len as isize).map(|at| input((start + at * step) as usize)).collect();
            holds(&x, &|at| (row / inner * written + at) * inner + row % inner)
        })
    })
}

/// A sum that almost surely tells two collections of values apart, in whatever order they are.
fn fingerprint(values: impl Iterator<Item = f64>) -> u64 {
    values.map(|value| fastrand::Rng::with_seed(value.to_bits()).u64(..)).fold(0, u64::wrapping_add)
}

/// Whether `positions` start the stable sort of `keys`.
fn starts_sort(keys: impl Fn(usize) -> f64, len: usize, positions: &[usize]) -> bool {
    let (entry, last) = (|at: usize| (keys(at), at), positions[positions.len() - 1]);
    positions.iter().all(|&at| at < len)
        && positions.is_sorted_by(|&a, &b| entry(a) < entry(b))
        && (0..len).filter(|&at| entry(at) <= entry(last)).count() == positions.len()
}

/// A float sum may be off by its last place, and by `1e-6` of the sum of magnitudes.
fn is_sum(dtype: DType, actual: f64, [sum, size]: [f64; 2]) -> bool {
    match dtype {
        DType::U8 => actual == sum % 256.0,
        DType::U64 => actual == sum,
        _ => {
            (actual - sum).abs()
                <= 1e-6 * size + sum.abs() * with_float!(dtype, T => T::EPSILON.cast::<f64>())
        }
    }
}

pub fn check(
    case: &Case,
    algorithm: Algorithm,
    (input, rows): (Values, &[i64]),
    out: &Outputs,
) -> bool {
    let (shape, strides, first) =
        (case.view_shape(), case.view_strides(), case.view_offset() as isize);
    let (last, count) = (shape.len() - 1, shape.iter().product::<usize>());
    let viewed = || offsets(first, &shape, &strides, 0).take(count).map(|at| input(at as usize));
    let positions = |len: usize, place: &dyn Fn(usize) -> usize| -> Vec<_> {
        (0..len).map(|at| out.positions[place(at)] as usize).collect()
    };
    // Whether each output is the viewed element at the index that `source` makes of its own.
    let moves = |source: &(dyn Fn(usize, usize) -> usize + Sync)| {
        let extents = case.output_shape();
        on_threads(out.len, &|mut range| {
            range.all(|at| {
                let (_, offset) = (0..=last).rfold((at, first), |(rest, offset), axis| {
                    let index = source(axis, rest % extents[axis]);
                    (rest / extents[axis], offset + index as isize * strides[axis])
                });
                (out.values)(at) == input(offset as usize)
            })
        })
    };
    match algorithm {
        Algorithm::Cumsum(axis) => each_row(case, input, axis, |x, place| {
            let sums = x.iter().scan([0.0; 2], |sums, x| {
                *sums = [sums[0] + x, sums[1] + x.abs()];
                Some(*sums)
            });
            sums.enumerate()
                .all(|(at, sums)| is_sum(case.accumulator(), (out.sums)(place(at)), sums))
        }),
        Algorithm::Sort(axis) => each_row(case, input, axis, |x, place| {
            let sorted = || (0..x.len()).map(|at| (out.values)(place(at)));
            sorted().is_sorted() && fingerprint(sorted()) == fingerprint(x.iter().copied())
        }),
        Algorithm::Argsort(axis) => each_row(case, input, axis, |x, place| {
            starts_sort(|at| x[at], x.len(), &positions(x.len(), place))
        }),
        Algorithm::TopK(k) => each_row(case, input, last, |x, place| {
            let chosen = positions(k, place);
            starts_sort(|at| -x[at], x.len(), &chosen)
                && (0..k).all(|at| (out.values)(place(at)) == x[chosen[at]])
        }),
        Algorithm::Take => moves(&|axis, at| if axis == 0 { rows[at] as usize } else { at }),
        Algorithm::Pad(width) => moves(&|axis, at| match 2 * (shape[axis] - 1) {
            _ if axis + 2 <= last => at,
            0 => 0,
            period => {
                let turned = at.abs_diff(width) % period;
                turned.min(period - turned)
            }
        }),
        Algorithm::ScatterAdd(_) => {
            let (width, mut sums) = (count / shape[0], vec![[0.0; 2]; out.len]);
            for (at, value) in viewed().enumerate() {
                let sums = &mut sums[rows[at / width] as usize * width + at % width];
                *sums = [sums[0] + value, sums[1] + value.abs()];
            }
            sums.into_iter()
                .enumerate()
                .all(|(at, sums)| is_sum(case.dtype, (out.values)(at), sums))
        }
        Algorithm::Compress => {
            viewed().filter(|&value| value > 0.0).eq((0..out.len).map(out.values))
        }
    }
}
