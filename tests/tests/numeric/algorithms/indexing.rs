use tenspan::Result;
use tenspan::prelude::*;

use super::{assert_fails, resized, rows, shape_and_axis};
use crate::sample::{Sample, any, assert_same, seeds, small};

#[test]
fn takes_and_scatters_follow_their_indices() {
    seeds(120, |random| {
        let (shape, axis) = shape_and_axis(random);
        let (x, len) = (Sample::new(random, shape, small::<f32>), shape.extents()[axis.get()]);
        let count =
            if len == 0 { 0 } else { random.usize(..2 * len) / random.choice([1, 40]).unwrap() };
        let picked = resized(shape, axis, count);
        let mut each = Sample::new(random, picked, any::<u16>);
        each.view_mut().update(|at| at % len as u16)?;
        let shared: Vec<_> = (0..count).map(|_| random.u16(..len as u16)).collect();
        let (values, is_along) = (Sample::new(random, picked, small::<f32>), random.bool());

        let mut taken = Sample::new(random, picked, small::<f32>);
        let [mut last, mut sums, mut least] = [(); 3].map(|()| x.clone());
        if is_along {
            x.view().take_along_into(axis, each.view(), taken.view_mut())?;
            last.view_mut().scatter_along(axis, each.view(), values.view())?;
            sums.view_mut().scatter_add_along(axis, each.view(), values.view())?;
            least.view_mut().scatter_min_along(axis, each.view(), values.view())?;
        } else {
            x.view().take_into(axis, &shared[..], taken.view_mut())?;
            last.view_mut().scatter(axis, &shared[..], values.view())?;
            sums.view_mut().scatter_add(axis, &shared[..], values.view())?;
            least.view_mut().scatter_min(axis, &shared[..], values.view())?;
        }

        let [old, values, taken, last, sums, least] =
            [x, values, taken, last, sums, least].map(|it| rows(it.view(), axis));
        for (row, own) in rows(each.view(), axis).iter().enumerate() {
            let indices = if is_along { own } else { &shared };
            assert!(indices.iter().map(|&at| &old[row][usize::from(at)]).eq(&taken[row]));
            let scattered = |join: fn(f32, f32) -> f32| {
                let mut new = old[row].clone();
                for (&at, &value) in indices.iter().zip(&values[row]) {
                    new[usize::from(at)] = join(new[usize::from(at)], value);
                }
                new
            };
            assert_eq!(last[row], scattered(|_, value| value));
            assert_eq!(sums[row], scattered(|old, value| old + value));
            assert_eq!(least[row], scattered(f32::min));
        }
        Ok(())
    });
}

#[test]
fn indices_of_any_rank_take_the_axis_s_place() -> Result<()> {
    dim!(Batch);
    let table = Tensor::matrix([[[0u8; 3], [1; 3]], [[2; 3], [3; 3]]]);
    let tokens = (Host::arange::<i64, _>(extents![Batch(1), 3]) % 2).eval()?;
    let rows: Tensor<[u8; 3], shape![Batch, 3, 2]> = table.take(Axis::<0>, &tokens)?;
    assert_eq!(rows.as_slice(), [0, 1, 2, 3, 0, 1].map(|it| [it; 3]));
    let column: Tensor<[u8; 3], shape![2]> = table.take(Last, &tokens.max(..)?)?;
    assert_eq!(column.as_slice(), [[1; 3], [3; 3]]);
    Ok(())
}

#[test]
fn a_scattered_sum_does_not_stall_and_nan_wins() -> Result<()> {
    for len in [1, 100_000] {
        let mut sums = Tensor::<f16, _>::zeros((len,))?;
        sums.scatter_add(Last, &[0u8; 4096], f16::ONE)?;
        assert_eq!(sums[0].to_f32(), 4096.0);
    }
    let mut peaks = Tensor::vector([1.0, f32::NAN]);
    peaks.scatter_max(Last, &[0, 0, 1], &Tensor::vector([f32::NAN, 5.0, 5.0]))?;
    assert_same(peaks.as_slice(), &[f32::NAN; 2]);
    Ok(())
}

#[test]
fn a_bad_index_is_named_and_nothing_is_written() {
    let (mut x, mut out) = (Tensor::vector([1, 2, 3]).into_dyn(), [7; 3]);
    assert_fails(
        x.take_into(Last, &[0, -1, 3], &mut out),
        "take: index -1 is out of range for axis 0 of shape [3]",
    );
    assert_fails(
        x.scatter_add(Last, &[0, u64::MAX], 1),
        "scatter_add: index 18446744073709551615 is out of range for axis 0 of shape [3]",
    );
    let three = Tensor::vector([0; 3]).into_dyn();
    assert_fails(x.scatter(Last, &[0, 1][..], &three), "scatter: shapes [3] and [2] do not match");
    assert_eq!((x.as_slice(), out), (&[1, 2, 3][..], [7; 3]));
}

#[test]
fn masks_choose_in_row_major_order() {
    seeds(60, |random| {
        let (shape, axis) = shape_and_axis(random);
        let (x, limit) = (Sample::new(random, shape, small::<i32>), random.i32(-9..9));
        let all = (0..).zip(x.view().to_vec());
        let (positions, values): (Vec<i64>, Vec<_>) = all.filter(|it| it.1 > limit).unzip();
        let mask = x.view().greater(limit);
        assert_eq!(
            (x.view().compress(mask)?.into_vec(), mask.nonzero()?.into_vec()),
            (values.clone(), positions)
        );

        let room = random.usize(..2 * values.len() + 1);
        let (mut out, mut count) = (Sample::new(random, (room,), |_| 99), Tensor::zeros(())?);
        x.view().compress_into(mask, out.view_mut(), &mut count)?;
        assert_eq!(count.item()?, values.len() as i64);
        assert!(
            values.into_iter().chain([99].into_iter().cycle()).take(room).eq(out.view().to_vec())
        );

        let odd = (Host::arange::<u32, _>((shape.extents()[axis.get()],)) % 2).equal(1);
        let thinned = rows(x.view().compress_along(axis, odd)?.view(), axis);
        assert!(
            rows(x.view(), axis)
                .into_iter()
                .map(|row| row.into_iter().skip(1).step_by(2).collect::<Vec<_>>())
                .eq(thinned)
        );
        Ok(())
    });
}

#[test]
fn a_scatter_keeps_the_bits_that_no_index_names() -> Result<()> {
    let signalling = 0x7f80_0001;
    let mut x = Tensor::vector([f32::from_bits(signalling), 0.0]);
    x.scatter_add(Last, &[1], 1.0)?;
    assert_eq!((x[0].to_bits(), x[1]), (signalling, 1.0));
    Ok(())
}

#[test]
fn a_stretched_index_is_checked_once() -> Result<()> {
    let (empty, one) = (Tensor::<f32, _>::zeros((3, 0))?, Tensor::<i64, _>::zeros((Unit,))?);
    let taken = empty.take(Axis::<0>, one.view().try_broadcast((1usize << 40,))?)?;
    assert_eq!(taken.shape(), (1 << 40, 0));
    Ok(())
}
