use std::cmp::Ordering;

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::{Order, Result, Side};

use super::{assert_fails, resized, rows, shape_and_axis};
use crate::sample::{Sample, any, assert_same, seeds, small};

/// The positions of a stable sort with NaN last.
fn naive_order<T: Scalar>(row: &[T], order: Order) -> Vec<i64> {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    let mut positions: Vec<_> = (0..row.len() as i64).collect();
    positions.sort_by(|&a, &b| {
        let (a, b) = (&row[a as usize], &row[b as usize]);
        let rising = a.partial_cmp(b).unwrap_or(Ordering::Equal);
        is_nan(a).cmp(&is_nan(b)).then(if order == Order::Ascending {
            rising
        } else {
            rising.reverse()
        })
    });
    positions
}

fn check_sorts<T: Scalar>(value: fn(&mut Rng) -> T) {
    seeds(24, |random| {
        let (shape, axis) = shape_and_axis(random);
        let (x, len) = (Sample::new(random, shape, value), shape.extents()[axis.get()]);
        let order = random.choice([Order::Ascending, Order::Descending]).unwrap();
        let k = random.usize(..=len) / random.usize(1..9);
        let mut sorted = Sample::new(random, shape, value);
        x.view().sort_into(axis, order, sorted.view_mut())?;
        let (positions, (greatest, places)) =
            (x.view().argsort(axis, order)?, x.view().top_k(axis, k)?);
        assert_eq!(greatest.shape(), resized(shape, axis, k));

        let values = [rows(sorted.view(), axis), rows(greatest.view(), axis)];
        let positions = [rows(positions.view(), axis), rows(places.view(), axis)];
        for (at, row) in rows(x.view(), axis).iter().enumerate() {
            for (result, (order, count)) in
                [(order, len), (Order::Descending, k)].into_iter().enumerate()
            {
                let expected = &naive_order(row, order)[..count];
                assert_eq!(positions[result][at], expected);
                assert_same(
                    &values[result][at],
                    &expected.iter().map(|&at| row[at as usize]).collect::<Vec<_>>(),
                );
            }
        }
        Ok(())
    });
}

#[test]
fn sorts_are_stable_and_put_nan_last() {
    check_sorts(any::<f16>);
    check_sorts(small::<f32>);
    check_sorts(any::<i64>);
    check_sorts(any::<u8>);
}

#[test]
fn zeros_tie_and_keep_their_signs() -> Result<()> {
    let x =
        Host::arange::<i32, _>((300,)).map(|at| if at % 3 == 0 { -0.0f32 } else { 0.0 }).eval()?;
    let bits = |x: &[f32]| x.iter().map(|it| it.to_bits()).collect::<Vec<_>>();
    assert_eq!(bits(x.sort(Last, Order::Descending)?.as_slice()), bits(x.as_slice()));
    Ok(())
}

#[test]
fn searches_count_the_lesser_values() {
    seeds(40, |random| {
        let (shape, axis) = shape_and_axis(random);
        let sorted =
            Sample::new(random, shape, small::<i16>).view().sort(axis, Order::Ascending)?;
        let values = Sample::new(random, resized(shape, axis, 3), small::<i16>);
        let side = random.choice([Side::Left, Side::Right]).unwrap();
        let found = rows(sorted.search_sorted_along(axis, values.view(), side)?.view(), axis);
        for ((row, values), found) in
            rows(sorted.view(), axis).iter().zip(rows(values.view(), axis)).zip(found)
        {
            let count = |&value: &i16| {
                row.iter().filter(|&&it| it < value + i16::from(side == Side::Right)).count() as i64
            };
            assert_eq!(found, values.iter().map(count).collect::<Vec<_>>());
        }
        Ok(())
    });
    let found =
        Tensor::vector([1.0, f32::NAN]).search_sorted(&[f32::INFINITY, f32::NAN], Side::Right);
    assert_eq!(found.unwrap().as_slice(), [1, 2]);
}

#[test]
fn values_are_counted() {
    seeds(40, |random| {
        let (shape, axis) = shape_and_axis(random);
        let x = Sample::new(random, shape, |random| random.i8(0..9) * 2);
        let tally = |values: &[i8]| {
            (0..17)
                .map(|bin| values.iter().filter(|&&it| it == bin).count() as i64)
                .collect::<Vec<_>>()
        };
        let all = tally(&x.view().to_vec());
        assert_eq!(x.view().histogram(17)?.as_slice(), all);
        let along = x.view().histogram_along(axis, 17)?;
        assert!(rows(x.view(), axis).iter().map(|row| tally(row)).eq(rows(along.view(), axis)));
        let (values, counts) = x.view().unique()?;
        assert!(
            (0..)
                .zip(all)
                .filter(|it| it.1 > 0)
                .eq(values.into_vec().into_iter().zip(counts.into_vec()))
        );
        Ok(())
    });
}

#[test]
fn all_nans_are_one_value_and_so_are_both_zeros() -> Result<()> {
    let x = Tensor::vector([f64::NAN, 0.0, -f64::NAN, -0.0, -1.0]);
    let (mut values, mut counts, mut number) = ([7.0; 4], [7; 4], Tensor::zeros(())?);
    x.unique_into(&mut values, &mut counts, &mut number)?;
    assert_same(&values, &[-1.0, 0.0, f64::NAN, 7.0]);
    assert_eq!((counts, number.item()?), ([1, 2, 2, 7], 3));
    Ok(())
}

#[test]
fn what_cannot_be_sorted_or_counted_is_named() {
    let x = Tensor::vector([1, -2, 3]);
    assert_fails(x.top_k(Last, 4), "top_k: 0..4 is out of range for axis 0 of shape [3]");
    assert_fails(x.histogram(9), "histogram: index -2 is out of range for axis 0 of shape [9]");
    let huge = Host::arange::<u8, _>((1usize << 40,));
    assert_fails(
        huge.top_k(Last, 1),
        "top_k: 1099511627776 values are more than the limit of 4294967295",
    );
    assert_fails(
        huge.unique(),
        "unique: 1099511627776 values are more than the limit of 4294967295",
    );
}

#[test]
fn the_greatest_of_many_ties_take_little_memory() -> Result<()> {
    let x = Tensor::from_fn((300_000,), |[at]| u8::from(at == 200_000))?;
    let heap = allocation_counter::measure(|| {
        assert_eq!(x.top_k(Last, 3).unwrap().1.as_slice(), [200_000, 0, 1]);
    });
    assert!(heap.bytes_max < 40_000, "{heap:?}");
    Ok(())
}
