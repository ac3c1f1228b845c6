//! Inputs on which other tensor libraries have gone wrong.

use tenspan::prelude::*;
use tenspan::{Error, Result};

use crate::sample::assert_same;

#[test]
fn a_very_long_axis_is_transposed_both_ways() -> Result<()> {
    const LONG: usize = 1 << 23;
    // A prime period, so that a misplaced element shows.
    let period: Vec<_> = (0..30_011).map(f16::from_bits).collect();
    let data = period.repeat((3 * LONG).div_ceil(period.len()));
    let wide = View::new(&data[..3 * LONG], (3, LONG))?;
    let tall = wide.transpose().eval()?;
    for at in (0..LONG).step_by(997).chain([LONG - 1]) {
        assert_eq!(tall.at(at).as_slice(), [0, 1, 2].map(|row| wide[[row, at]]));
    }
    let back = tall.view().transpose().eval()?;
    assert!(back.view().bytes().as_slice() == wide.bytes().as_slice());
    Ok(())
}

#[test]
fn empty_tensors_compare_to_an_empty_result() -> Result<()> {
    let x = Tensor::<f32, _>::zeros((2, 1, 1, 0))?;
    assert_eq!(x.equal(&x).eval()?.extents(), [2, 1, 1, 0]);
    Ok(())
}

#[test]
fn an_empty_sum_is_zero_and_an_empty_max_an_error() -> Result<()> {
    let x = Tensor::<f32, _>::zeros((40, 0))?;
    assert_eq!(x.sum(Last)?.as_slice(), [0.0; 40]);
    assert_same(x.mean(Last)?.as_slice(), &[f32::NAN; 40]);
    assert_eq!(x.less(1.0).all(Last)?.as_slice(), [Mask::TRUE; 40]);
    assert_eq!(x.less(1.0).any(..)?.item()?, Mask::FALSE);
    assert!(matches!(x.max(Last), Err(Error::EmptyReduction { op: "max", .. })));
    assert!(matches!(x.argmin(..), Err(Error::EmptyReduction { op: "argmin", .. })));
    assert!(x.max(Axis::<0>)?.is_empty());
    Ok(())
}

#[test]
fn regions_that_start_off_a_boundary_and_odd_rows() -> Result<()> {
    let x = Host::arange::<u8, _>((8, 17)).eval()?;
    assert!((&x + 1).eval()?.iter().copied().eq(1..=136));

    let region = x.view().slice(Last, 1..)?;
    let values: Vec<_> = (0..136).filter(|at| at % 17 != 0).collect();
    assert_eq!(region.eval()?.as_slice(), values);
    assert!(
        region.cast::<u16>().eval()?.iter().copied().eq(values.iter().map(|&it| u16::from(it)))
    );
    assert_eq!(region.sum(..)?.item()?, values.iter().map(|&it| u64::from(it)).sum::<u64>());
    assert_eq!(region.transpose().eval()?.at(0).as_slice(), [1, 18, 35, 52, 69, 86, 103, 120]);
    Ok(())
}

#[test]
fn one_nan_anywhere_wins() -> Result<()> {
    for (len, at) in [(3, 0), (3, 2), (1000, 0), (1000, 517), (1001, 1000)] {
        let mut x = Host::arange::<f32, _>((len,)).eval()?;
        x[at] = f32::NAN;
        assert!(x.max(..)?.item()?.is_nan() && x.min(..)?.item()?.is_nan());
        assert_eq!([x.argmax(..)?.item()?, x.argmin(..)?.item()?], [at as i64; 2]);
    }
    Ok(())
}

#[test]
fn half_floats_accumulate_in_f32() -> Result<()> {
    let ones = Tensor::full((4096, 40), f16::ONE)?;
    assert_eq!(ones.sum(Axis::<0>)?.as_slice(), [4096.0; 40]);
    assert_eq!(ones.view().try_reshape(extents![40, _])?.sum(Last)?.as_slice(), [4096.0; 40]);
    assert_eq!(Tensor::full((65_520,), f16::ONE)?.mean(..)?.item()?, 1.0);
    assert_eq!(Tensor::full((4097,), bf16::ONE)?.sum(..)?.item()?, 4097.0);
    Ok(())
}

#[test]
fn floats_saturate_to_integers() -> Result<()> {
    // Once in the inlined loop, and once in vectors.
    for times in [1, 50] {
        let data = [f32::NAN, f32::INFINITY, -1.5].repeat(times);
        let x = View::from(&data[..]);
        assert_eq!(x.cast::<i32>().eval()?.as_slice(), [0, i32::MAX, -1].repeat(times));
        assert_eq!(x.cast::<u8>().eval()?.as_slice(), [0, 255, 0].repeat(times));
    }
    Ok(())
}

#[test]
fn the_lowest_integer_divided_by_minus_one_wraps() -> Result<()> {
    let (x, y) = (Tensor::vector([i32::MIN; 2]), Tensor::vector([-1, 0]));
    assert_eq!((&x / &y).eval()?.as_slice(), [i32::MIN, 0]);
    assert_eq!((&x % &y).eval()?.as_slice(), [0, 0]);
    Ok(())
}

#[test]
fn any_non_zero_byte_is_a_true_mask() -> Result<()> {
    let mask = View::from(&[255u8, 0, 2]).reinterpret::<Mask>();
    assert_eq!(mask.cast::<f32>().eval()?.as_slice(), [1.0, 0.0, 1.0]);
    assert_eq!((mask & mask.flip(Last)).cast::<u8>().eval()?.as_slice(), [1, 0, 1]);
    Ok(())
}
