//! The shapes of expressions, and where their results go.

use tenspan::prelude::*;
use tenspan::{Error, reduce};

#[test]
fn only_unit_and_missing_axes_stretch() -> tenspan::Result<()> {
    let x = Host::arange::<i32, _>((2, 3)).eval()?;
    let column = Tensor::from_vec(vec![10, 20], (2, 1))?;
    assert!(matches!((&x + &column).eval(), Err(Error::NoStretch { .. })));
    assert!(matches!(x.clone().assign(&column), Err(Error::NoStretch { .. })));

    let expected = Tensor::matrix([[10, 11, 12], [23, 24, 25]]);
    assert_eq!((&x + column.view().try_broadcast(x.shape())?).eval()?, expected);
    assert_eq!((&x + (&column * 1).broadcast(x.shape())).eval()?, expected);
    assert_eq!((column.view().try_into_shape::<shape![_, Unit]>()? + &x).eval()?, expected);
    Ok(())
}

#[test]
fn a_constant_meets_a_run_time_extent_and_wins() -> tenspan::Result<()> {
    let (fixed, free) = (Tensor::vector([1, 2]), Tensor::from(vec![10, 20]));
    let sum: Tensor<i32, shape![2]> = (&free + &fixed).eval()?;
    assert_eq!(sum.as_slice(), [11, 22]);
    assert!((&fixed + &Tensor::from(vec![1, 2, 3])).eval_inline().is_err());
    Ok(())
}

#[test]
fn a_permuted_expression_carries_its_broadcast_operands() -> tenspan::Result<()> {
    let x = Host::arange::<f32, _>(extents![2, 3, 4]).eval()?;
    let (mean, scale) = (Inline::vector([1.0, 2.0, 3.0, 4.0]), Inline::vector([1.0, 10.0]));
    let y = ((&x - &mean).permute(axes![2, 1, 0]) * &scale).transpose().cast::<i16>().eval()?;
    let expected = Tensor::from_fn(extents![4, 2, 3], |[c, n, h]| {
        ((x[[n, h, c]] - mean[c]) * scale[n]) as i16
    })?;
    assert_eq!(y, expected);
    Ok(())
}

#[test]
fn numbers_go_on_either_side() -> tenspan::Result<()> {
    let x = Inline::vector([1.0f32, 4.0]);
    assert_eq!((1.0 - 2.0 / -&x).eval_inline()?.into_array(), [3.0, 1.5]);
    assert_eq!(x.recip().clamp(0.5, &x * 0.75).eval_inline()?.into_array(), [0.75, 0.5]);
    Ok(())
}

#[test]
fn a_failed_assignment_writes_nothing() -> tenspan::Result<()> {
    let mut x = Tensor::from(vec![1, 2, 3]);
    let short = Tensor::from(vec![9, 9]);
    assert!(x.assign(&short).is_err() && x.update(|x| x + &short).is_err());
    assert_eq!(x.as_slice(), [1, 2, 3]);
    Ok(())
}

#[test]
fn an_update_refuses_the_old_values_of_another() -> tenspan::Result<()> {
    let (mut a, mut b) = (Inline::vector([1, 2]), Inline::vector([10, 20]));
    a.update(|a| {
        assert!(matches!(b.update(|b| b + a), Err(Error::OtherDestination { .. })));
        a * a + a
    })?;
    assert_eq!((a.into_array(), b.into_array()), ([2, 6], [10, 20]));
    Ok(())
}

#[test]
fn expressions_pass_through_functions() -> tenspan::Result<()> {
    fn squared<S: Shape, M: Space>(
        x: impl Expr<Element = f32, Shape = S, Space = M>,
    ) -> impl Expr<Element = f32, Shape = S, Space = M> {
        x.lazy() * x.lazy()
    }
    let x = Tensor::vector([1.0, 2.0]);
    assert_eq!(squared(squared(&x).lazy() + 1.0).reduce_all(reduce::Sum)?, 29.0);
    Ok(())
}

#[test]
fn reductions_write_strided_destinations() -> tenspan::Result<()> {
    let x = Host::arange::<u8, _>(extents![2, 3, 4]).eval()?;
    let mut out = Inline::<u64, shape![4, 2]>::zeros();
    x.reduce_into(reduce::Sum, Axis::<1>, out.view_mut().transpose())?;
    assert_eq!(out.view().transpose(), x.sum(Axis::<1>)?);
    assert_eq!(out.into_array()[1], [15, 51]);
    assert!(matches!(x.view().slice(Last, ..0)?.max(Last), Err(Error::EmptyReduction { .. })));
    Ok(())
}
