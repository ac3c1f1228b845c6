//! Gather, the maximum over runs, and the thresholds.

use tenspan::Result;
use tenspan::prelude::*;

use crate::sample::{Sample, any, assert_same, cube, seeds, small};

fn gathers<T: Element + PartialEq>() {
    seeds(30, |random| {
        let (rows, height, width) = cube(random);
        let x = Sample::new(random, (rows, height, width), any::<T>);
        let count = random.usize(..9);
        let indices = Sample::new(random, (count,), any::<i64>);
        let indices = indices.with((0..count).map(|_| random.i64(0..rows as i64)));
        let values = indices.view().iter().flat_map(|&row| x.view().at(row as usize).to_vec());
        let mut out = Sample::new(random, (count, height, width), any::<T>);
        let expected = out.with(values);
        x.view().gather_into(indices.view(), out.view_mut())?;
        assert!(out.data == expected.data);
        assert!(x.view().eval()?.gather(indices.view())?.to_vec() == expected.view().to_vec());
        Ok(())
    });
}

#[test]
fn gather_copies_the_chosen_rows_of_any_element() -> Result<()> {
    gathers::<u8>();
    gathers::<[u8; 3]>();
    gathers::<[u32; 3]>();
    let picked: Tensor<f32, shape![3]> = Inline::vector([0.5, 1.5]).gather(&[1u8, 1, 0])?;
    assert_eq!(picked.as_slice(), [1.5, 1.5, 0.5]);
    assert_eq!(Inline::vector([5i64, 6]).gather(&[1u64])?.as_slice(), [6]);
    Ok(())
}

#[test]
fn a_bad_index_is_an_error_and_nothing_is_written() -> Result<()> {
    let (x, mut out) = (Tensor::full((3, 2), 1)?, Tensor::full((2, 2), 9)?);
    let error = x.gather_into(&[0, -1], &mut out).unwrap_err();
    assert_eq!(error.to_string(), "gather: index -1 is out of range for axis 0 of shape [3, 2]");
    assert!(x.gather_into(&[0, 3], &mut out).is_err());
    assert!(x.gather_into(&[0, 1, 2], &mut out).is_err());
    assert_eq!(out.as_slice(), [9; 4]);
    assert!(x.gather(&[u64::MAX]).unwrap_err().to_string().contains("18446744073709551615"));
    assert!(Tensor::<u8, _>::zeros((3, 0))?.gather(&[3]).is_err());
    Ok(())
}

fn maxima<T: Scalar>() {
    seeds(40, |random| {
        let (rows, height, width) = cube(random);
        let x = Sample::new(random, (rows, height, width), any::<T>);
        let ids = Sample::new(random, (rows,), |random| random.u8(..2));
        let mut expected: Vec<Vec<T>> = vec![];
        for (row, values) in (0..rows).map(|row| (row, x.view().at(row).to_vec())) {
            match expected.last_mut() {
                Some(run) if ids.view()[row] == ids.view()[row - 1] => {
                    for (max, value) in run.iter_mut().zip(values) {
                        if value > *max || value.partial_cmp(&value).is_none() {
                            *max = value;
                        }
                    }
                }
                _ => expected.push(values),
            }
        }
        assert_same(x.view().max_runs(ids.view())?.as_slice(), &expected.concat());

        let mut out = Sample::new(random, (rows, height, width), small::<T>);
        let spare = out.view().to_vec().split_off(expected.len() * height * width);
        let whole = out.with([expected.concat(), spare].concat());
        assert_eq!(x.view().max_runs_into(ids.view(), out.view_mut())?, expected.len());
        assert_same(&out.data, &whole.data);
        Ok(())
    });
}

#[test]
fn each_run_of_equal_ids_gives_its_maximum() -> Result<()> {
    let values = Tensor::vector([5, 2, 8, 9, 8, 2, 1]);
    assert_eq!(values.max_runs(&[0, 0, 0, 1, 2, 3, 3])?.as_slice(), [8, 9, 8, 2]);
    maxima::<f16>();
    maxima::<i32>();
    Ok(())
}

#[test]
fn runs_of_nothing_and_wrong_sizes() -> Result<()> {
    let none: &[u8] = &[];
    assert_eq!(Tensor::<f32, _>::zeros((0, 3))?.max_runs(none)?.extents(), [0, 3]);
    assert_eq!(Tensor::<f32, _>::zeros((3, 0))?.max_runs(&[1, 1, 2])?.extents(), [2, 0]);

    let (x, mut out) = (Tensor::full((3, 2), 1)?, Tensor::full((1, 2), 9)?);
    let error = x.max_runs(&[1, 1]).unwrap_err();
    assert_eq!(error.to_string(), "max_runs: shapes [3, 2] and [2] do not match");
    let error = x.max_runs_into(&[1, 1, 2], &mut out).unwrap_err();
    assert_eq!(error.to_string(), "max_runs: shapes [2, 2] and [1, 2] do not match");
    assert_eq!(out.as_slice(), [9, 9]);
    Ok(())
}

#[test]
fn thresholds_are_strict_and_nan_fails_them() -> Result<()> {
    let x = Tensor::matrix([[0.5, f32::NAN], [0.4, 0.6]]);
    assert_eq!(x.threshold(0.5).cast::<u8>().eval()?.as_slice(), [0, 0, 0, 1]);
    assert_eq!(x.threshold_rows(0.5)?.as_slice(), [Mask::FALSE, Mask::TRUE]);
    assert_eq!(Tensor::<u8, _>::zeros((1, 0))?.threshold_rows(0)?.as_slice(), [Mask::FALSE]);
    Ok(())
}
