//! Each operation and cast on awkward values, against the host's result for single values.

use tenspan::backend::{BinaryOp, Comparison, Lowering, Step, UnaryOp};
use tenspan::{DType, Mask, Scalar, bf16, f16};

use crate::ops::call::Call;
use crate::{DeviceTensor, Gpu, Transfer};

type Line<T> = DeviceTensor<T, (usize,)>;

/// Limits of every type, ties of every rounding, and some ordinary numbers.
fn awkward<T: Scalar>() -> Vec<T> {
    let powers = [0, 1, 3, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63];
    let near = |bits: i32| [-1, 0, 1].map(|by| (1i64 << bits).wrapping_add(by));
    let whole = powers.into_iter().flat_map(near).flat_map(|it| [it, it.wrapping_neg()]);
    let tiny = [0.0, 1e-320, 1e-42, 6e-8, 0.1, 0.5, 1.5, 2.5, 255.9, 0.499_999_97];
    let huge = [65_519.9, 65_520.0, 1.9e19, 3.4e38, 1e300, f64::INFINITY, f64::NAN];
    let floats = tiny.into_iter().chain(huge).flat_map(|it: f64| [it, -it]);
    whole.map(Scalar::cast).chain(floats.map(Scalar::cast)).collect()
}

fn run<T: Scalar, U: Scalar>(gpu: &Gpu, inputs: &[&Line<T>], step: Step) -> Vec<U> {
    let (result, mut call) = (gpu.zeros::<U, _>(inputs[0].shape()).unwrap(), Call::new());
    inputs.iter().for_each(|input| call.region(&input.region(), input.region().strides));
    call.step(step);
    // SAFETY: the lines are equally long, the step gives `U`, and nothing else holds the result.
    unsafe { call.run("test", &result.extents(), &result.region()) }.unwrap();
    result.download().unwrap().into_vec()
}

/// With `rounded`, the two maths libraries may differ in the last digits.
fn agree<T: Scalar>(actual: T, expected: T, rounded: bool) -> bool {
    let (a, b) = (actual.cast::<f64>(), expected.cast::<f64>());
    let (epsilon, tiny) = match T::DTYPE {
        DType::F16 => (f16::EPSILON.into(), 6e-8),
        DType::BF16 => (bf16::EPSILON.into(), 1e-38),
        DType::F32 => (4.0 * f64::from(f32::EPSILON), 1e-38),
        _ => (4.0 * f64::EPSILON, 1e-308),
    };
    (actual == expected && a.to_bits() == b.to_bits())
        || (a.is_nan() && b.is_nan())
        || (rounded && (a - b).abs() <= epsilon * b.abs() + tiny && b.is_finite())
}

fn rules<T: Scalar>(unary: &[UnaryOp], binary: &[BinaryOp]) {
    use UnaryOp::{Cos, Exp, Ln, Sigmoid, Sin, Tanh};
    let (gpu, values) = (Gpu::open(0).unwrap(), awkward::<T>());
    let x = gpu.upload(&values).unwrap();
    macro_rules! casts {
        ($($U:ty),*) => {$(
            let step = Step::Cast(<$U as tenspan::Element>::DTYPE);
            for (actual, a) in run::<T, $U>(&gpu, &[&x], step).into_iter().zip(&values) {
                assert!(agree(actual, a.cast(), false), "{step:?} of {a} gave {actual}");
            }
        )*};
    }
    casts!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Mask);
    for &op in unary {
        let rounded = [Exp, Ln, Tanh, Sigmoid, Sin, Cos].contains(&op);
        for (actual, a) in run(&gpu, &[&x], Step::Unary(op)).into_iter().zip(&values) {
            assert!(agree(actual, a.unary(op), rounded), "{op:?} of {a} gave {actual}");
        }
    }

    let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let (left, right): (Vec<_>, Vec<_>) = pairs().unzip();
    let both = [&gpu.upload(&left).unwrap(), &gpu.upload(&right).unwrap()];
    for &op in binary {
        for (actual, (a, b)) in run(&gpu, &both, Step::Binary(op)).into_iter().zip(pairs()) {
            let agrees = agree(actual, a.binary(op, b), op == BinaryOp::Pow);
            assert!(agrees, "{op:?} of {a} and {b} gave {actual}");
        }
    }
    use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
    for op in [Eq, Ne, Lt, Le, Gt, Ge] {
        for (actual, (a, b)) in run::<T, Mask>(&gpu, &both, Step::Compare(op)).iter().zip(pairs()) {
            assert_eq!(actual.get(), op.holds(a, b), "{op:?} of {a} and {b}");
        }
    }
}

fn integers<T: Scalar>() {
    use BinaryOp::*;
    let unary = [UnaryOp::Neg, UnaryOp::Not, UnaryOp::Abs];
    rules::<T>(&unary, &[Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr]);
}

fn floats<T: Scalar>() {
    use {BinaryOp::*, UnaryOp::*};
    let unary = [Neg, Abs, Sqrt, Exp, Ln, Tanh, Sigmoid, Sin, Cos, Floor, Ceil, Round];
    rules::<T>(&unary, &[Add, Sub, Mul, Div, Rem, Pow, Min, Max]);
}

fn masks() {
    use BinaryOp::*;
    rules::<Mask>(&[UnaryOp::Not], &[And, Or, Xor, Min, Max]);
}

gpu_tests! {
    of_i8 => integers::<i8>();
    of_i16 => integers::<i16>();
    of_i32 => integers::<i32>();
    of_i64 => integers::<i64>();
    of_u8 => integers::<u8>();
    of_u16 => integers::<u16>();
    of_u32 => integers::<u32>();
    of_u64 => integers::<u64>();
    of_f16 => floats::<f16>();
    of_bf16 => floats::<bf16>();
    of_f32 => floats::<f32>();
    of_f64 => floats::<f64>();
    of_masks => masks();
}
