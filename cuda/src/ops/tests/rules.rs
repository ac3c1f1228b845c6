//! Each operation and cast on awkward values, against the host's result for single values.

use tenspan::backend::{Function, for_each_dtype};
use tenspan::{DType, Expr, Mask, Scalar, bf16, f16};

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

/// The function of each pair, where a test gives 1 or 0.
fn run<T: Scalar>(gpu: &Gpu, inputs: [&Line<T>; 2], function: Function) -> Vec<T> {
    let (result, mut call) = (gpu.zeros::<T, _>(inputs[0].shape()).unwrap(), Call::new());
    let args = inputs.map(|input| call.region(&input.region(), input.region().strides));
    let value = call.formula().apply(function, &args[..function.row().arguments]);
    call.cast(value, T::DTYPE);
    // SAFETY: the lines are equally long, the formula gives `T`, and nothing else holds the result.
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

fn rules<T: Scalar>() {
    let (gpu, values) = (Gpu::open(0).unwrap(), awkward::<T>());
    let x = gpu.upload(&values).unwrap();
    macro_rules! cast {
        ($variant:ident, $U:ty, $accumulator:ty) => {
            let cast = x.cast::<$U>().eval().unwrap().download().unwrap();
            for (&actual, &a) in cast.iter().zip(&values) {
                assert!(agree(actual, a.cast(), false), "{a} as {} gave {actual}", DType::$variant);
            }
        };
    }
    for_each_dtype!(Scalar => cast);

    let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let (left, right): (Vec<_>, Vec<_>) = pairs().unzip();
    let both = [&gpu.upload(&left).unwrap(), &gpu.upload(&right).unwrap()];
    for &function in Function::ALL.iter().filter(|it| it.row().takes(T::DTYPE)) {
        for (actual, (a, b)) in run(&gpu, both, function).into_iter().zip(pairs()) {
            let agrees = agree(actual, function.of(a, b), function.row().ulps > 0);
            assert!(agrees, "{function:?} of {a} and {b} gave {actual}");
        }
    }
}

gpu_tests! {
    of_i8 => rules::<i8>();
    of_i16 => rules::<i16>();
    of_i32 => rules::<i32>();
    of_i64 => rules::<i64>();
    of_u8 => rules::<u8>();
    of_u16 => rules::<u16>();
    of_u32 => rules::<u32>();
    of_u64 => rules::<u64>();
    of_f16 => rules::<f16>();
    of_bf16 => rules::<bf16>();
    of_f32 => rules::<f32>();
    of_f64 => rules::<f64>();
    of_masks => rules::<Mask>();
}
