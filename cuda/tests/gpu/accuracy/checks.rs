//! Values at which a plain formula goes wrong, for the host and for a GPU.

use tenspan::Result;
use tenspan::prelude::*;

/// Where the checks run.
pub trait Place {
    type Space: Space;
    fn put<T: Scalar>(&self, values: &[T]) -> Tensor<T, (usize,), Self::Space>;
    fn get<T: Scalar, S: Shape>(&self, values: Result<Tensor<T, S, Self::Space>>) -> Vec<T>;
}

/// Each check as a test, with these attributes.
macro_rules! tests {
    ($place:expr $(, #[$attribute:meta])?) => {
        checks::tests! {
            @$place, [$(#[$attribute])?]
            casts_to_half_floats_round_once a_mean_does_not_overflow a_constant_row_has_no_spread
            a_large_mean_costs_a_variance_no_digits squares_neither_overflow_nor_vanish
            zeros_are_ordered_by_their_sign long_and_negative_shifts_move_every_bit_out
            a_long_product_loses_no_digits
        }
    };
    (@$place:expr, $attributes:tt $($name:ident)*) => { $(checks::tests!(@@$place, $attributes $name);)* };
    (@@$place:expr, [$($attribute:tt)*] $name:ident) => {
        #[test]
        $($attribute)*
        fn $name() {
            checks::$name(&$place);
        }
    };
}

pub(super) use tests;

pub fn casts_to_half_floats_round_once(place: &impl Place) {
    for count in [1, 1000] {
        let halves =
            place.put(&[63_343.998_05, -63_344.000_01, 2f64.powi(-25) + 1e-20].repeat(count));
        let expected = [63_328.0, -63_360.0, 2f32.powi(-24)].map(f16::from_f32);
        assert_eq!(place.get(halves.cast::<f16>().eval()), expected.repeat(count));
        // Each lies just above a tie, by less than an `f32` holds.
        let above = |bits: u32| (1i64 << bits) + (1 << (bits - 8)) + 1;
        let next = |bits: i32| bf16::from_f32(2f32.powi(bits) + 2f32.powi(bits - 7));
        let integers = place.put(&[above(30), -above(62)].repeat(count));
        assert_eq!(place.get(integers.cast::<bf16>().eval()), [next(30), -next(62)].repeat(count));
        assert_eq!(place.get(integers.abs().cast::<u64>().cast::<bf16>().eval())[1], next(62));
        assert_eq!(place.get(integers.cast::<i32>().cast::<bf16>().eval())[0], next(30));
        assert_eq!(place.get(integers.cast::<f64>().cast::<bf16>().eval())[0], next(30));
    }
}

pub fn a_mean_does_not_overflow(place: &impl Place) {
    for count in [2, 1000, 100_000] {
        let singles = place.put(&[3e38f32, 2e38].repeat(count / 2));
        assert_eq!(
            place.get(singles.mean(..)),
            [(f64::from(3e38f32) / 2.0 + f64::from(2e38f32) / 2.0) as f32]
        );
        let halves = place.put(&vec![bf16::MAX; count]);
        assert_eq!(place.get(halves.mean(..)), [bf16::MAX.to_f32()]);
        let mean = place.get(place.put(&[1.6e308f64, 1.2e308].repeat(count / 2)).mean(..))[0];
        assert!((mean / 1.4e308 - 1.0).abs() < 1e-12, "{mean}");
    }
}

pub fn a_constant_row_has_no_spread(place: &impl Place) {
    fn check<T: Float>(place: &impl Place, value: f64, len: usize) {
        let value = value.cast::<T::Accumulator>();
        let (x, zero) = (place.put(&vec![value; 3 * len]), T::Accumulator::default());
        for rows in [
            x.view().try_reshape((3, len)).unwrap().into_strided(),
            x.view().try_reshape((len, 3)).unwrap().transpose().into_strided(),
        ] {
            assert_eq!(place.get(rows.mean(Last)), [value; 3]);
            assert_eq!(place.get(rows.var(Last)), [zero; 3]);
            let centred = rows - rows.over(Last).mean();
            let norm =
                centred / ((centred * centred).over(Last).mean() + T::Accumulator::of(1e-5)).sqrt();
            assert_eq!(place.get(norm.eval()), vec![zero; 3 * len]);
        }
    }
    for len in [100, 30_001] {
        for value in [3.333_333_3e9, 0.1, -3e38, 1e-44] {
            check::<f32>(place, value, len);
        }
        for value in [3.333_333_3e9, 0.1, -1.7e308, 1e-320] {
            check::<f64>(place, value, len);
        }
    }
}

pub fn a_large_mean_costs_a_variance_no_digits(place: &impl Place) {
    for count in [1, 300, 50_000] {
        let singles = place.put(&[1e7f32, 1e7 + 1.0, 1e7 + 2.0, 1e7 + 3.0].repeat(count));
        assert_eq!(place.get(singles.var(..)), [1.25]);
        let mut doubles = [1e15f64, 1e15 + 1.0, 1e15 + 2.0, 1e15 + 3.0].repeat(count);
        let variance = place.get(place.put(&doubles).var(..))[0];
        assert!((variance - 1.25).abs() < 1e-12, "{variance}");
        // The first value, from which distances are measured, lies far from all others.
        doubles.fill(0.3);
        doubles[0] += 1e9;
        let (variance, len) = (place.get(place.put(&doubles).var(..))[0], doubles.len() as f64);
        assert!((variance / (1e18 * (len - 1.0) / len / len) - 1.0).abs() < 1e-12, "{variance}");
    }
    assert!(place.get(place.put(&[f32::INFINITY]).var(..))[0].is_nan());
}

pub fn squares_neither_overflow_nor_vanish(place: &impl Place) {
    for scale in [2f32.powi(100), 2f32.powi(-140)] {
        let x = place.put(&[3.0 * scale, -4.0 * scale]);
        assert_eq!([place.get(x.norm(..)), place.get(x.std(..))], [[5.0 * scale], [3.5 * scale]]);
    }
    for scale in [2f64.powi(1000), 2f64.powi(-1000), 1.0] {
        let x = place.put(&[3.0 * scale, -4.0 * scale]);
        assert_eq!([place.get(x.norm(..)), place.get(x.std(..))], [[5.0 * scale], [3.5 * scale]]);
    }
}

pub fn zeros_are_ordered_by_their_sign(place: &impl Place) {
    fn check<T: Float>(place: &impl Place, count: usize) {
        let (plus, minus) = (T::zero(), -T::zero());
        let signs =
            |values: Vec<T>| values.iter().map(|it| it.is_sign_negative()).collect::<Vec<_>>();
        let (x, y) =
            (place.put(&[minus, plus].repeat(count)), place.put(&[plus, minus].repeat(count)));
        assert_eq!(signs(place.get(x.maximum(&y).eval())), vec![false; 2 * count]);
        assert_eq!(signs(place.get(x.minimum(&y).eval())), vec![true; 2 * count]);
        for zeros in [&x, &y] {
            assert_eq!(
                signs([place.get(zeros.max(..)), place.get(zeros.min(..))].concat()),
                [false, true]
            );
        }
    }
    for count in [1, 40_000] {
        check::<f16>(place, count);
        check::<f32>(place, count);
        check::<f64>(place, count);
    }
}

pub fn long_and_negative_shifts_move_every_bit_out(place: &impl Place) {
    assert_eq!(
        place.get((&place.put(&[1u8, 1, 255]) << &place.put(&[7, 8, 200])).eval()),
        [128, 0, 0]
    );
    assert_eq!(place.get((&place.put(&[255u8, 255]) >> &place.put(&[7, 8])).eval()), [1, 0]);
    let (values, counts) = (place.put(&[-8i32, 8, -8, 1]), place.put(&[32, 32, -1, -1]));
    assert_eq!(place.get((&values >> &counts).eval()), [-1, 0, -1, 0]);
    assert_eq!(place.get((&values << &counts).eval()), [0; 4]);
    assert_eq!(
        place.get((&place.put(&[1i64; 3]) << &place.put(&[62, 64, 1 << 32])).eval()),
        [1 << 62, 0, 0]
    );
}

pub fn a_long_product_loses_no_digits(place: &impl Place) {
    /// Tenths, scaled so that a half float holds their sum, times ones.
    fn check<T: Float>(place: &impl Place, [batch, m, k, n]: [usize; 4], bound: f64) -> Result<()> {
        let tenth = T::of(if size_of::<T>() == 2 { 0.1 / 64.0 } else { 0.1 });
        let (a, b) = (place.put(&vec![tenth; m * k]), place.put(&vec![T::one(); k * n]));
        let a = a.view().try_reshape((m, k))?.try_broadcast((batch, m, k))?;
        let (rows, columns) = (b.view().try_reshape((k, n))?, b.view().try_reshape((n, k))?);
        let both = [rows.into_strided(), columns.transpose().into_strided()];
        for b in &both[..n.min(2)] {
            for sum in place.get(a.matmul(*b)) {
                let error = sum.cast::<f64>() / (tenth.cast::<f64>() * k as f64) - 1.0;
                assert!(error.abs() < bound, "{} {m}x{k}x{n} gave {sum}", T::DTYPE);
            }
        }
        Ok(())
    }
    check::<f32>(place, [1, 1, 1 << 24, 1], 1e-5).unwrap();
    check::<f16>(place, [1, 1, 1 << 21, 1], 6e-4).unwrap();
    for extents in [[1, 1, 100_003, 17], [1, 5, 140_001, 6], [20, 5, 5000, 5]] {
        check::<f32>(place, extents, 1e-5).unwrap();
    }
    check::<f64>(place, [1, 5, 70_001, 5], 1e-12).unwrap();
    check::<f16>(place, [1, 5, 70_001, 5], 6e-4).unwrap();
    check::<bf16>(place, [2, 2, 70_001, 2], 4e-3).unwrap();
}
