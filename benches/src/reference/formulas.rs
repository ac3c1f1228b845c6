//! The variance and the formulas in `f64`, one row at a time.

use std::f64::consts::FRAC_1_SQRT_2;

use tenspan::{DType, Scalar};

use super::{offsets, on_threads};
use crate::{Case, EPSILON, Formula, Op, with_float};

/// The value at an offset in elements.
pub(crate) type Values<'a> = &'a (dyn Fn(usize) -> f64 + Sync);

/// How far a result may lie from the exact one: the last place of its type, plus a share of the
/// size of the terms that it was computed from.
struct Tolerance {
    epsilon: f64,
    least_normal: f64,
    share: f64,
}

impl Tolerance {
    fn of(case: &Case) -> Self {
        let (epsilon, least_normal) = with_float!(case.output_dtype(), T => {
            (T::EPSILON.cast(), T::MIN_POSITIVE.cast())
        });
        // For `f64` this mostly allows for the naive sums here.
        let share = if case.accumulator() == DType::F64 { 1e-10 } else { 1e-5 };
        Self { epsilon, least_normal, share }
    }

    /// False for a NaN.
    fn allows(&self, actual: f64, exact: f64, terms: f64) -> bool {
        let last_place = self.epsilon * exact.abs().max(self.least_normal);
        (actual - exact).abs() <= last_place + self.share * terms
    }
}

/// The mean and the variance.
fn moments<I: Iterator<Item = f64>>(count: usize, values: impl Fn() -> I) -> (f64, f64) {
    let mean = values().sum::<f64>() / count as f64;
    (mean, values().map(|x| (x - mean).powi(2)).sum::<f64>() / count as f64)
}

pub(super) fn check(case: &Case, input: Values, output: Values) -> bool {
    let (mut shape, mut strides) = (case.view_shape(), case.view_strides());
    let (first, tolerance) = (case.view_offset() as isize, Tolerance::of(case));
    let is_variance = |at, (mean, variance): (f64, f64)| {
        tolerance.allows(output(at), variance, variance + mean * mean)
    };
    let axis = match case.op {
        Op::Var(None) => {
            let count = shape.iter().product();
            let all = || offsets(first, &shape, &strides, 0).take(count);
            return is_variance(0, moments(count, || all().map(|at| input(at as usize))));
        }
        Op::Var(Some(axis)) | Op::Apply(Formula::Softmax(axis)) => axis,
        _ => shape.len() - 1,
    };
    let (len, step) = (shape.remove(axis), strides.remove(axis));
    // The output's step along the axis.
    let inner: usize = shape[axis..].iter().product();
    let (weight, bias) = (case.parameter(0).start, case.parameter(1).start);

    let is_right = |row: usize, x: &[f64]| {
        let Op::Apply(formula) = case.op else {
            return is_variance(row, moments(len, || x.iter().copied()));
        };
        let start = row / inner * inner * len + row % inner;
        let is =
            |at: usize, exact, terms| tolerance.allows(output(start + at * inner), exact, terms);
        let mut each = x.iter().copied().enumerate();
        match formula {
            Formula::Softmax(_) => {
                let max = x.iter().copied().fold(f64::MIN, f64::max);
                let sum: f64 = x.iter().map(|x| (x - max).exp()).sum();
                each.map(|(at, x)| (at, (x - max).exp() / sum)).all(|(at, y)| is(at, y, y))
            }
            Formula::LayerNorm => {
                let (mean, variance) = moments(len, || x.iter().copied());
                let size = x.iter().map(|x| x.abs()).sum::<f64>() / len as f64;
                let scale = (variance + EPSILON).sqrt().recip();
                each.all(|(at, x)| {
                    let (factor, bias) = (scale * input(weight + at), input(bias + at));
                    is(at, (x - mean) * factor + bias, (x.abs() + size) * factor.abs() + bias.abs())
                })
            }
            Formula::RmsNorm => {
                let square = x.iter().map(|x| x * x).sum::<f64>() / len as f64;
                let scale = (square + EPSILON).sqrt().recip();
                each.map(|(at, x)| (at, x * scale * input(weight + at)))
                    .all(|(at, y)| is(at, y, y.abs()))
            }
            Formula::Gelu => {
                each.all(|(at, x)| is(at, 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2), x.abs()))
            }
        }
    };
    on_threads(shape.iter().product(), &|rows| {
        let mut x = Vec::with_capacity(len);
        offsets(first, &shape, &strides, rows.start).zip(rows).all(|(offset, row)| {
            x.clear();
            x.extend((0..len as isize).map(|at| input((offset + at * step) as usize)));
            is_right(row, &x)
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::{Case, check};

    /// `expected` is right for `[[1, 2, 4], [0, -1, 3]]`, and wrong with any one value changed.
    fn assert_checked(op: &str, expected: &[f32]) {
        let line = format!(r#"{{"name": "a", "dtype": "f32", "shape": [2, 3], "op": {op}}}"#);
        let case = Case::parse(&line).unwrap();
        let mut input = vec![0.0f32; case.parameter(1).end];
        input[..6].copy_from_slice(&[1.0, 2.0, 4.0, 0.0, -1.0, 3.0]);
        for (number, values) in [[2.0, 1.0, -1.0], [0.5, 0.0, 1.0]].iter().enumerate() {
            let range = case.parameter(number);
            input[range.clone()].copy_from_slice(&values[..range.len()]);
        }
        let input = &input[..case.input_count()];
        assert!(check(&case, input, expected), "{op}");
        for (at, change) in (0..expected.len()).flat_map(|at| [(at, 3e-4), (at, f32::NAN)]) {
            let mut wrong = expected.to_vec();
            wrong[at] += change;
            assert!(!check(&case, input, &wrong), "{op} at {at}");
        }
    }

    #[test]
    fn right_results_pass_and_wrong_ones_fail() {
        // The figures are NumPy's and SciPy's.
        assert_checked(r#""var""#, &[2.9166667]);
        assert_checked(r#""var", "axis": 0"#, &[0.25, 2.25, 0.25]);
        assert_checked(
            r#""softmax", "axis": 0"#,
            &[0.7310586, 0.95257413, 0.7310586, 0.26894143, 0.047425874, 0.26894143],
        );
        assert_checked(
            r#""softmax", "axis": 0, "permute": [1, 0]"#,
            &[0.042010065, 0.046612624, 0.1141952, 0.017147826, 0.84379476, 0.93623954],
        );
        assert_checked(
            r#""layer_norm""#,
            &[-1.6380831, -0.26726037, -0.33630192, -0.2844632, -0.98057896, -0.37281057],
        );
        assert_checked(
            r#""rms_norm""#,
            &[0.7559284, 0.7559284, -1.5118568, 0.0, -0.54772174, -1.6431652],
        );
        assert_checked(
            r#""gelu""#,
            &[0.8413448, 1.9544997, 3.9998734, 0.0, -0.15865526, 2.9959502],
        );
    }
}
