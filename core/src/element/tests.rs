use std::format;
use std::panic::catch_unwind;
use std::string::String;
use std::vec::Vec;

use super::*;
use crate::{bf16, f16};

#[test]
fn each_row_describes_its_type() {
    let mut seen = Vec::new();
    macro_rules! check {
        ($variant:ident, $ty:ty, $accumulator:ty) => {
            let row = <$ty>::DTYPE.scalar().unwrap();
            assert_eq!(
                (row.dtype.size(), row.dtype.align()),
                (size_of::<$ty>(), align_of::<$ty>())
            );
            assert_eq!(core::any::type_name::<$ty>().rsplit("::").next(), Some(row.name));
            let kept = |value: f64| value.cast::<$ty>().cast::<f64>() == value;
            let class = match (kept(0.5), kept(-1.0), kept(2.0)) {
                (true, ..) if row.accumulator == row.dtype => Class::FullFloat,
                (true, ..) if row.dtype.size() == 1 => Class::ByteFloat,
                (true, ..) => Class::HalfFloat,
                (false, true, _) => Class::Signed,
                (false, false, true) => Class::Unsigned,
                (false, false, false) => Class::Mask,
            };
            assert_eq!(row.class, class, "{}", row.name);
            seen.push(row.dtype);
        };
    }
    for_each_dtype!(Scalar => check);
    assert_eq!(seen, DType::SCALARS);
}

#[test]
fn no_two_rows_share_a_name() {
    for (at, a) in ScalarType::all().enumerate() {
        for b in ScalarType::all().take(at) {
            let shared = a.name == b.name
                || a.numpy.is_some() && a.numpy == b.numpy
                || a.kserve.is_some() && a.kserve == b.kserve
                || a.cublas.is_some() && a.cublas == b.cublas
                || (a.dlpack, a.dtype.size()) == (b.dlpack, b.dtype.size());
            assert!(!shared, "{a:?} and {b:?}");
        }
    }
}

fn assert_refused<T: Number>(value: f64) {
    let panic = catch_unwind(|| T::of(value)).unwrap_err();
    let expected = format!("of: the constant {value:?} does not fit in {}", T::DTYPE);
    assert_eq!(panic.downcast_ref::<String>(), Some(&expected));
}

#[test]
fn an_integer_constant_is_exact() {
    macro_rules! check {
        ($variant:ident, $ty:ty, $accumulator:ty) => {
            let (least, beyond) = (<$ty>::MIN as f64, <$ty>::MAX as f64 + 1.0);
            let greatest = num_traits::Float::floor(beyond.next_down());
            assert_eq!([least, -0.0, greatest].map(<$ty>::of), [<$ty>::MIN, 0, greatest as $ty]);
            let below = num_traits::Float::floor(least.next_down());
            for value in [below, beyond, -19e20, 0.5, -1e-300, f64::NAN, f64::INFINITY] {
                assert_refused::<$ty>(value);
            }
        };
    }
    for_each_dtype!(Integer => check);
    assert_refused::<u8>(-19.0);
}

#[test]
fn a_float_constant_is_rounded_but_not_to_infinity() {
    macro_rules! check {
        ($variant:ident, $ty:ty, $accumulator:ty) => {
            let max = <$ty>::MAX.cast::<f64>();
            let step = max - <$ty>::from_bits(<$ty>::MAX.to_bits() - 1).cast::<f64>();
            for value in [0.1, -1e-300, max, -max - 0.49 * step, f64::INFINITY, f64::NEG_INFINITY] {
                assert_eq!(<$ty>::of(value).to_bits(), value.cast::<$ty>().to_bits());
                assert_eq!(<$ty>::of(value).is_finite(), value.is_finite());
            }
            assert!(<$ty>::of(f64::NAN).is_nan());
            let too_large = [max + step / 2.0, -max - step / 2.0, max * 8.0];
            too_large.into_iter().filter(|value| value.is_finite()).for_each(assert_refused::<$ty>);
        };
    }
    for_each_dtype!(Float => check);
    assert_refused::<f16>(524288.0);
    assert_eq!((f16::of(65519.0), bf16::of(524288.0).to_f32()), (f16::MAX, 524288.0));
}
