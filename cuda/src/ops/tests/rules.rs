//! Each cast on awkward values, against the host's result for single values.

use tenspan::backend::for_each_dtype;
use tenspan::{DType, Expr, Mask, Scalar, bf16, f8e4m3fn, f8e5m2, f16};

use crate::{Gpu, Transfer};

/// Limits of every type, ties of every rounding, and some ordinary numbers.
fn awkward<T: Scalar>() -> Vec<T> {
    let powers = [0, 1, 3, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63];
    let near = |bits: i32| [-1, 0, 1].map(|by| (1i64 << bits).wrapping_add(by));
    let whole = powers.into_iter().flat_map(near).flat_map(|it| [it, it.wrapping_neg()]);
    let tiny = [
        0.0,
        1e-320,
        1e-42,
        6e-8,
        2.3e-5,
        0.003,
        0.1,
        1.0625,
        1.375,
        0.5,
        1.5,
        2.5,
        255.9,
        0.499_999_97,
    ];
    let huge = [
        464.0,
        465.0,
        61_439.0,
        61_440.0,
        65_519.9,
        65_520.0,
        1.9e19,
        3.4e38,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let floats = tiny.into_iter().chain(huge).flat_map(|it: f64| [it, -it]);
    whole.map(Scalar::cast).chain(floats.map(Scalar::cast)).collect()
}

fn agree<T: Scalar>(actual: T, expected: T) -> bool {
    let (a, b) = (actual.cast::<f64>(), expected.cast::<f64>());
    (actual == expected && a.to_bits() == b.to_bits()) || (a.is_nan() && b.is_nan())
}

fn rules<T: Scalar>() {
    let (gpu, values) = (Gpu::open(0).unwrap(), awkward::<T>());
    let x = gpu.upload(&values).unwrap();
    macro_rules! cast {
        ($variant:ident, $U:ty, $accumulator:ty) => {
            let cast = x.cast::<$U>().eval().unwrap().download().unwrap();
            for (&actual, &a) in cast.iter().zip(&values) {
                assert!(agree(actual, a.cast()), "{a} as {} gave {actual}", DType::$variant);
            }
        };
    }
    for_each_dtype!(Scalar => cast);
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
    of_f8e4m3fn => rules::<f8e4m3fn>();
    of_f8e5m2 => rules::<f8e5m2>();
    of_f32 => rules::<f32>();
    of_f64 => rules::<f64>();
    of_masks => rules::<Mask>();
}
