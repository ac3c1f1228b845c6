//! 8-bit floats are ordered as their values are.

use tenspan::prelude::*;
use tenspan::{Order, Result, f8e4m3fn, f8e5m2};

fn check<T: Scalar>(all: [T; 256], greatest: f32) -> Result<()> {
    let (x, text) = (Tensor::vector(all), |it: &[f32]| format!("{it:?}"));
    let wide = x.cast::<f32>().eval()?;
    for order in [Order::Ascending, Order::Descending] {
        assert_eq!(x.argsort(Last, order)?, wide.argsort(Last, order)?);
    }
    assert!(x.min(..)?.item()?.cast::<f32>().is_nan() && x.max(..)?.item()?.cast::<f32>().is_nan());
    let numbers = x.compress(x.equal(&x))?;
    assert_eq!(
        [numbers.min(..)?.item()?, numbers.max(..)?.item()?].map(T::cast::<f32>),
        [-greatest, greatest]
    );
    let kept = x.maximum(&x).cast::<f32>().eval()?;
    assert_eq!(text(kept.as_slice()), text(wide.as_slice()));
    assert_eq!(1e9.cast::<T>().cast::<f32>(), greatest);
    Ok(())
}

#[test]
fn every_value_sorts_and_compares_as_its_f32() -> Result<()> {
    check(std::array::from_fn(|bits| f8e4m3fn::from_bits(bits as u8)), 448.0)?;
    check(std::array::from_fn(|bits| f8e5m2::from_bits(bits as u8)), f32::INFINITY)
}
