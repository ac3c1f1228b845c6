use tenspan::prelude::*;
use tenspan::reduce::{Max, Mean, Min, Sum};
use tenspan::{Result, Scan};

use super::{assert_fails, resized, rows, shape_and_axis};
use crate::sample::{Sample, assert_same, seeds, small};

#[test]
fn each_kind_of_sum_is_the_naive_one() {
    seeds(80, |random| {
        let (shape, axis) = shape_and_axis(random);
        let (x, mut out) =
            (Sample::new(random, shape, small::<i8>), Sample::new(random, shape, small::<i64>));
        let kinds =
            [Scan::Inclusive, Scan::Exclusive, Scan::InclusiveBackward, Scan::ExclusiveBackward];
        let kind = random.usize(..4);
        x.view().scan_into(Sum, axis, kinds[kind], out.view_mut())?;
        for (row, sums) in rows(x.view(), axis).iter().zip(rows(out.view(), axis)) {
            let (mut before, all) = (0, row.iter().map(|&it| i64::from(it)).sum::<i64>());
            for (&item, sum) in row.iter().zip(sums) {
                let through = before + i64::from(item);
                assert_eq!(sum, [through, before, all - before, all - through][kind]);
                before = through;
            }
        }
        Ok(())
    });
}

#[test]
fn extremes_keep_nan_and_start_from_infinity() -> Result<()> {
    let (x, nan, inf) = (Tensor::vector([2.0, 1.0, 3.0, f32::NAN, 9.0]), f32::NAN, f32::INFINITY);
    assert_same(x.cummax(Last)?.as_slice(), &[2.0, 2.0, 3.0, nan, nan]);
    assert_same(x.scan(Min, Last, Scan::Exclusive)?.as_slice(), &[inf, 2.0, 1.0, 1.0, nan]);
    assert_same((&x * 2.0).cumprod(Last)?.as_slice(), &[4.0, 8.0, 48.0, nan, nan]);
    assert_same(
        Tensor::vector([1.0, f64::INFINITY, 1.0]).cumsum(Last)?.as_slice(),
        &[1.0, inf.into(), inf.into()],
    );
    Ok(())
}

#[test]
fn long_sums_do_not_drift() -> Result<()> {
    let len = 1 << 20;
    let singles = Tensor::vector([0.1f32]).broadcast((len,)).cumsum(Last)?;
    assert_eq!(singles[len - 1], 0.1 * len as f32);
    let doubles = Tensor::vector([0.1f64]).broadcast((len,)).cumsum(Last)?;
    assert_eq!(doubles[len - 1], 0.1 * len as f64);
    Ok(())
}

#[test]
fn segments_and_runs_are_folded_one_by_one() {
    seeds(80, |random| {
        let (shape, axis) = shape_and_axis(random);
        let (x, len) = (Sample::new(random, shape, small::<f32>), shape.extents()[axis.get()]);
        let mut offsets: Vec<_> =
            (0..random.usize(1..9)).map(|_| random.u32(..=len as u32)).collect();
        offsets.sort();
        let mut sums = Sample::new(random, resized(shape, axis, offsets.len() - 1), small::<f32>);
        x.view().reduce_segments_into(Sum, axis, &offsets[..], sums.view_mut())?;
        let ids: Vec<_> =
            (0..len as u32).map(|at| offsets.partition_point(|&it| it <= at) as u8 % 2).collect();
        let means = x.view().reduce_runs(Mean, axis, &ids[..])?;

        let results = rows(sums.view(), axis).into_iter().zip(rows(means.view(), axis));
        for (row, (sums, means)) in rows(x.view(), axis).iter().zip(results) {
            let sum =
                |&[start, end]: &[u32; 2]| row[start as usize..end as usize].iter().sum::<f32>();
            assert_eq!(sums, offsets.array_windows().map(sum).collect::<Vec<_>>());
            let pairs: Vec<_> = ids.iter().zip(row).collect();
            let mean =
                |run: &[(&u8, &f32)]| run.iter().map(|it| it.1).sum::<f32>() / run.len() as f32;
            assert_eq!(means, pairs.chunk_by(|a, b| a.0 == b.0).map(mean).collect::<Vec<_>>());
        }
        Ok(())
    });
}

#[test]
fn runs_fill_what_fits_and_count_all() -> Result<()> {
    let (x, ids, mut count) = (Tensor::vector([1, 5, 2, 7]), [3, 3, 4, 3], Tensor::zeros(())?);
    let (mut short, mut long) = ([-1; 2], [-1; 4]);
    x.reduce_runs_into(Max, Last, &ids, &mut short, &mut count)?;
    assert_eq!((short, count.item()?), ([5, 2], 3));
    x.reduce_runs_into(Max, Last, &ids, &mut long, &mut count)?;
    assert_eq!(long, [5, 2, 7, -1]);
    Ok(())
}

#[test]
fn bad_offsets_and_shapes_are_named() {
    let x = Tensor::vector([1, 2, 3]).into_dyn();
    assert_fails(
        x.reduce_segments(Sum, Last, &[0, 2, 1]),
        "reduce_segments: the offset 1 is less than the one before it",
    );
    assert_fails(
        x.reduce_segments(Sum, Last, &[0, 4]),
        "reduce_segments: index 4 is out of range for axis 0 of shape [3]",
    );
    assert_fails(x.reduce_runs(Sum, Last, &[0, 4]), "reduce_runs: shapes [3] and [2] do not match");
    assert_fails(
        x.scan_into(Max, Last, Scan::Inclusive, &mut [0; 4]),
        "scan: shapes [3] and [4] do not match",
    );
}
