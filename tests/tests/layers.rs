//! A downstream crate's shape rules give the right types and values.

use tenspan::prelude::*;
use tenspan_layers::{Convolution, Linear, split_heads};

dim!(Batch);

#[test]
fn linear_takes_constant_and_named_batches() -> tenspan::Result<()> {
    let weight = Inline::matrix([[1.0, 0.0, 2.0], [0.0, -1.0, 1.0]]);
    let layer = Linear { weight, bias: Inline::vector([10.0, 20.0]) };
    let x = Inline::matrix([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);

    let mut y = Inline::<f32, shape![2, 2]>::zeros();
    layer.forward(x.view(), y.view_mut())?;
    assert_eq!(y.into_array(), [[17.0, 21.0], [26.0, 21.0]]);

    let mut short = Tensor::zeros(extents![Batch(1), 2])?;
    let error = layer.forward(x.view().into_shape(), short.view_mut()).unwrap_err();
    assert_eq!(error.to_string(), "sum: shapes [2, 2] and [1, 2] do not match");
    Ok(())
}

#[test]
fn a_convolution_computes_its_output_extents() -> tenspan::Result<()> {
    let stem = Convolution::<7, 2, 3>::new(Inline::full(1.0));
    let x = Tensor::full(extents![224, 30], 1.0)?;
    let mut y = Tensor::<f32, shape![112, 15]>::zeros(Default::default())?;
    stem.forward(x.view(), y.view_mut().into_shape());
    assert_eq!((y[[0, 0]], y[[5, 5]], y[[111, 14]]), (16.0, 49.0, 25.0));

    let valid = Convolution::<3, 1, 0>::new(Inline::zeros());
    assert_eq!(valid.output_shape((10, 4)), Some((8, 2)));
    assert_eq!(valid.output_shape((10, 2)), None);
    Ok(())
}

#[test]
fn heads_are_a_view_with_a_constant_width() -> tenspan::Result<()> {
    let x = Host::arange::<i32, _>(extents![Batch(2), 6]).eval()?;
    let heads: View<i32, shape![3, Batch, 2], Strided> =
        split_heads::<3, 6, _, _, _, _>(x.view()).into_shape();
    assert_eq!(heads.at(1).to_vec(), [2, 3, 8, 9]);
    Ok(())
}
