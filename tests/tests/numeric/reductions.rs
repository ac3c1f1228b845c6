//! Reductions, over types, layouts and axes.

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::reduce::{All, Any, ArgMax, ArgMin, Max, Mean, Min, Sum};
use tenspan::{Reducer, Result};

use crate::sample::{Cube, Sample, any, assert_same, cube, seeds, small};

/// The values that go into each result, both in row-major order.
fn lanes<T: Element>(x: View<T, Cube, Strided>, reduced: [bool; 3]) -> Vec<Vec<T>> {
    let extents = x.extents();
    let kept = || (0..3).filter(|&axis| !reduced[axis]);
    let mut lanes = vec![vec![]; kept().map(|axis| extents[axis]).product()];
    for (index, &value) in x.shape().indices().zip(x.iter()) {
        lanes[kept().fold(0, |at, axis| at * extents[axis] + index[axis])].push(value);
    }
    lanes
}

/// Holds `reducer` against `naive`, over one axis, two and all. Random layouts vary which they are.
fn check<T: Scalar, R: Reducer<T>>(
    reducer: R,
    value: fn(&mut Rng) -> T,
    naive: fn(&[T]) -> R::Output,
) {
    seeds(25, |random| {
        let shape = cube(random);
        let x = Sample::new(random, shape, value);
        let expected = |reduced| lanes(x.view(), reduced).into_iter().map(|lane| naive(&lane));

        let mut out = Sample::new(random, (shape.0, shape.2), small::<R::Output>);
        let whole = out.with(expected([false, true, false]));
        x.view().reduce_into(reducer, Axis::<1>, out.view_mut())?;
        assert_same(&out.data, &whole.data);

        let mut out = vec![R::Output::default(); shape.1];
        x.view().reduce_into(reducer, axes![0, 2], &mut out)?;
        assert_same(&out, &expected([true, false, true]).collect::<Vec<_>>());

        assert_same(&[x.view().reduce_all(reducer)?], &expected([true; 3]).collect::<Vec<_>>());
        Ok(())
    });
}

/// The first position of a NaN, or else of the greatest or the least value.
fn pick<T: Scalar, const MAX: bool>(lane: &[T]) -> usize {
    let beats = |a: T, b: T| if MAX { a > b } else { a < b };
    let best =
        (0..lane.len()).fold(0, |best, at| if beats(lane[at], lane[best]) { at } else { best });
    lane.iter().position(|value| value.partial_cmp(value).is_none()).unwrap_or(best)
}

/// Many ties, both zeros, both infinities, and now and then a NaN of either sign.
fn awkward<T: Float>(random: &mut Rng) -> T {
    let size = match random.u16(..900) {
        0 => f64::NAN,
        1 => f64::INFINITY,
        2..20 => random.f64(),
        _ => 0.0,
    };
    T::of(if random.bool() { size } else { -size })
}

fn exact<T: Scalar>(lane: &[T]) -> f64 {
    lane.iter().map(|value| value.cast::<f64>()).sum()
}

#[test]
fn integers_sum_in_64_bits_and_wrap() {
    check(Sum, any::<u8>, |lane| lane.iter().map(|&it| u64::from(it)).sum());
    check(Sum, |_| i8::MIN, |lane| -128 * lane.len() as i64);
    check(Sum, any::<i16>, |lane| lane.iter().map(|&it| i64::from(it)).sum());
    check(Sum, any::<u32>, |lane| lane.iter().map(|&it| u64::from(it)).sum());
    check(Sum, any::<i64>, |lane| lane.iter().fold(0i64, |sum, &it| sum.wrapping_add(it)));
}

#[test]
fn floats_sum_and_average_in_their_accumulator() {
    check(Sum, small::<f16>, |lane| exact(lane) as f32);
    check(Sum, small::<bf16>, |lane| exact(lane) as f32);
    check(Sum, small::<f32>, |lane| exact(lane) as f32);
    check(Mean, small::<f16>, |lane| (exact(lane) / lane.len() as f64) as f32);
    check(Mean, small::<f64>, |lane| exact(lane) / lane.len() as f64);
}

#[test]
fn nan_wins_in_min_and_max() {
    check(Max, awkward::<f32>, |lane| lane[pick::<_, true>(lane)]);
    check(Min, awkward::<f16>, |lane| lane[pick::<_, false>(lane)]);
    check(Max, any::<bf16>, |lane| lane[pick::<_, true>(lane)]);
    check(Min, any::<f64>, |lane| lane[pick::<_, false>(lane)]);
    check(Min, any::<i8>, |lane| lane[pick::<_, false>(lane)]);
    check(Max, any::<u64>, |lane| lane[pick::<_, true>(lane)]);
}

#[test]
fn the_first_index_wins_a_tie() {
    check(ArgMax, awkward::<f32>, |lane| pick::<_, true>(lane) as i64);
    check(ArgMin, awkward::<f16>, |lane| pick::<_, false>(lane) as i64);
    check(ArgMin, small::<f64>, |lane| pick::<_, false>(lane) as i64);
    check(ArgMax, |_| i32::MIN, |_| 0);
}

#[test]
fn masks_reduce_by_truth_and_not_by_byte() {
    let rarely = |random: &mut Rng| if random.u8(..99) == 0 { any(random) } else { Mask::FALSE };
    check(Any, rarely, |lane| lane.iter().any(|mask| mask.get()).into());
    check(All, any::<Mask>, |lane| lane.iter().all(|mask| mask.get()).into());
}

#[test]
fn expressions_reduce_without_a_temporary() {
    seeds(60, |random| {
        let shape = cube(random);
        let x = Sample::new(random, shape, small::<f32>);
        let y = Sample::new(random, (shape.1, Unit), small::<f32>);
        let formula = x.view() * y.view() + Host::arange((shape.2,)) % 3.0;
        let values = formula.eval()?;
        let lanes = |reduced| lanes(values.view().into_strided(), reduced);
        let sums: Vec<_> = lanes([true, false, false]).iter().map(|it| exact(it) as f32).collect();
        assert_same(formula.sum(Axis::<0>)?.as_slice(), &sums);
        let peaks: Vec<_> =
            lanes([false, true, true]).iter().map(|it| pick::<_, true>(it) as i64).collect();
        assert_same(formula.argmax(axes![2, 1])?.as_slice(), &peaks);
        Ok(())
    });
}

#[test]
fn long_reductions_span_many_tiles() -> Result<()> {
    let mut x = Tensor::full((70_001, 5), u16::MAX)?;
    assert_eq!(x.sum(..)?.item()?, 65_535 * 350_005);
    (x[[69_000, 3]], x[[40_000, 3]], x[[70_000, 4]]) = (1, 1, 0);
    assert_eq!(x.argmin(Axis::<0>)?.as_slice(), [0, 0, 0, 40_000, 70_000]);
    assert_eq!(x.view().flip(Axis::<0>).argmin(Axis::<0>)?.as_slice(), [0, 0, 0, 1000, 0]);
    assert_eq!(x.argmin(..)?.item()?, 350_004);
    assert_eq!(Host::arange::<u32, _>((1 << 20,)).sum(..)?.item()?, (1 << 39) - (1 << 19));
    Ok(())
}

#[test]
fn many_short_rows_reduce_by_column() -> Result<()> {
    let mut random = Rng::with_seed(2);
    for width in [2, 3, 17, 64, 65] {
        let height = random.usize(1100..9000);
        let x = Tensor::from_fn((height, width), |_| random.i16(..) as f32)?;
        let columns: Vec<Vec<_>> =
            (0..width).map(|at| x.iter().copied().skip(at).step_by(width).collect()).collect();
        let picks = columns.iter().map(|it| pick::<_, true>(it));
        let peaks: Vec<_> = picks.clone().zip(&columns).map(|(at, it)| it[at]).collect();
        assert_eq!(x.max(Axis::<0>)?.as_slice(), peaks);
        assert!(x.argmax(Axis::<0>)?.iter().map(|&at| at as usize).eq(picks));
        let sums = x.cast::<f64>().eval()?.sum(Axis::<0>)?;
        assert!(sums.iter().copied().eq(columns.iter().map(|it| exact(it))));
    }
    Ok(())
}

#[test]
fn a_sum_of_2_to_the_26_floats_is_accurate_and_repeats() -> Result<()> {
    const COUNT: usize = 1 << 26;
    // Values of one sign are the worst case for an accumulator that is too narrow.
    let mut random = Rng::with_seed(1);
    let period: Vec<_> = (0..4096).map(|_| 0.1 + random.f32()).collect();
    let x = period.repeat(COUNT / period.len());
    let is_close = |sum: f32, exact: f64| (f64::from(sum) - exact).abs() <= 1e-6 * exact;

    let total = exact(&period) * (COUNT / period.len()) as f64;
    let sum = View::from(&x[..]).sum(..)?.item()?;
    assert!(is_close(sum, total), "{sum} is not {total}");
    assert_eq!(sum.to_bits(), View::from(&x[..]).sum(..)?.item()?.to_bits());

    // A few columns are summed as transposed rows, and many side by side.
    for width in [2, 64] {
        let sums = View::new(&x[..], (COUNT / width, width))?.sum(Axis::<0>)?;
        for (column, &sum) in sums.iter().enumerate() {
            let values: Vec<_> = period.iter().copied().skip(column).step_by(width).collect();
            let total = exact(&values) * (COUNT / period.len()) as f64;
            assert!(is_close(sum, total), "{sum} is not {total}");
        }
    }
    Ok(())
}
