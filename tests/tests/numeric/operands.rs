//! Expressions as the operands of `matmul` and `gather`, in any memory.

use allocation_counter::measure;
use tenspan::prelude::*;
use tenspan::{Error, IntoView, Result};

fn doubled<M: Space>(
    x: View<'_, f32, shape![_, _], RowMajor, M>,
) -> impl Expr<Element = f32, Shape = shape![_, _], Space = M> {
    x * 2.0
}

/// Each result is held against the same call on tensors that were made first.
fn products<M: Space>(on: &impl Machine<M>) -> Result<()> {
    for (m, k, n) in [(3, 4, 2), (40, 70, 33), (2, 0, 3), (0, 2, 3)] {
        let a = on.upload(&(Host::arange((m, k)) % 7.0f32).eval()?)?;
        let b = on.upload(&(Host::arange((n, k)) % 5.0f32).eval()?)?;
        let (left, right) = (doubled(a.view()), (&b - b.over(Last).sum()).transpose());
        let (x, y) = (left.eval()?, right.eval()?);
        let expected = x.matmul(&y)?.to_host()?;
        assert_eq!(left.matmul(&y)?.to_host()?, expected);
        assert_eq!(x.matmul(right)?.to_host()?, expected);
        assert_eq!(x.lazy().matmul(y.transpose().lazy().transpose())?.to_host()?, expected);
        let mut out = on.zeros((n, m))?;
        left.matmul_into(right, out.view_mut().transpose())?;
        assert_eq!(out.to_host()?.transpose(), expected);

        let rows = a.lazy().broadcast((2, m, k));
        assert_eq!(rows.matmul(&y)?.to_host()?, rows.eval()?.matmul(&y)?.to_host()?);
    }

    // A range has no tensor that would tell its GPU.
    let w = on.upload(&Tensor::matrix([[1, 2], [3, 4]]))?;
    let ramp = M::arange(extents![2]) + 1;
    assert_eq!(ramp.matmul(&w)?.to_host()?.as_slice(), [7, 10]);
    assert_eq!(w.matmul(ramp)?.to_host()?.as_slice(), [5, 11]);
    let mut dot = on.zeros(())?;
    ramp.matmul_into(ramp, &mut dot)?;
    assert_eq!(dot.item()?, 5);

    let (two, three) = (on.zeros::<i32, _>((2,))?, on.zeros((3,))?);
    assert!(matches!((&two + &three).matmul(&w), Err(Error::ShapeMismatch { op: "add", .. })));
    assert!(matches!((&three + 1).matmul(&w), Err(Error::InnerExtent { op: "matmul", .. })));
    let endless = two.lazy().broadcast((1 << 61, 2));
    assert!(matches!(endless.matmul(&w), Err(Error::Overflow { op: "matmul", .. })));
    Ok(())
}

fn gathers<M: Space>(on: &impl Machine<M>) -> Result<()> {
    let table = on.upload(&Tensor::matrix([[1, 2], [3, 4], [5, 6]]))?;
    let ids = on.upload([1u8, 0].as_slice())?;
    assert_eq!(table.gather(&ids + 1)?.to_host()?.as_slice(), [5, 6, 3, 4]);
    assert_eq!((&table * 10).gather(&ids)?.to_host()?.as_slice(), [30, 40, 10, 20]);
    assert_eq!(table.lazy().transpose().gather(&ids)?.to_host()?.as_slice(), [2, 4, 6, 1, 3, 5]);
    assert_eq!(M::arange::<i16, _>((3, 2)).gather(&ids)?.to_host()?.as_slice(), [2, 3, 0, 1]);

    let mut out = on.zeros(extents![2, 2])?;
    (-&table).gather_into(M::arange((2,)) * 2u32, &mut out)?;
    let refused = table.gather_into(&ids + 2, &mut out);
    assert!(matches!(refused, Err(Error::Index { op: "gather", index: 3, .. })));
    assert_eq!(out.to_host()?.as_slice(), [-1, -2, -5, -6]);
    Ok(())
}

/// The element type of a range comes from what it meets.
fn ranges<T: Float, M: Space>(on: &impl Machine<M>) -> Result<()> {
    let mut x = on.zeros::<T, _>(extents![3, 3])?;
    let past = on.upload(&Tensor::full((), 1i32)?)?;
    x.assign(M::arange(extents![3]))?;
    x.update(|x| M::arange(extents![3, Unit]) * T::of(10.0) + x)?;
    let ahead = M::arange(extents![3]) - M::arange(extents![3, Unit]);
    x.update(|x| ahead.greater(&past).select(T::zero(), x))?;
    x.update(|x| M::arange(extents![3, Unit]).equal(&past).select(-x, x))?;
    let expected = [0, 1, 0, -10, -11, -12, 20, 21, 22];
    assert_eq!(x.cast::<i32>().eval()?.to_host()?.as_slice(), expected);
    Ok(())
}

fn all<M: Space>(on: &impl Machine<M>) -> Result<()> {
    products(on)?;
    gathers(on)?;
    ranges::<f32, M>(on)
}

#[test]
fn expressions_are_operands_on_the_host() -> Result<()> {
    let halves: Tensor<f32, _> = (Host::arange(extents![3]) * 0.5).eval()?;
    assert_eq!(halves.as_slice(), [0.0, 0.5, 1.0]);
    all(&Host)
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn expressions_are_operands_on_a_gpu() -> Result<()> {
    all(&tenspan_cuda::Gpu::open(0)?)
}

#[test]
fn only_an_operand_that_computes_is_copied() -> Result<()> {
    fn by_bound<'a>(
        x: &Tensor<i32, shape![_, _]>,
        y: impl IntoView<'a, Element = i32, Shape = shape![_, _], Memory = Host>,
    ) -> Result<()> {
        x.matmul(y).map(drop)
    }
    let (x, mut out) = (Tensor::full((40, 40), 1)?, Tensor::zeros((40, 40))?);
    let ids = Tensor::full((40,), 3u8)?;
    let count = |work: &mut dyn FnMut() -> Result<()>| measure(|| work().unwrap()).count_total;
    assert_eq!(count(&mut || by_bound(&x, &x)), 1);
    assert_eq!(count(&mut || x.view().matmul_into(x.transpose(), &mut out)), 0);
    assert_eq!(count(&mut || x.cast::<i32>().matmul_into(x.lazy().transpose(), &mut out)), 0);
    assert_eq!(count(&mut || x.lazy().transpose().gather_into(ids.lazy(), &mut out)), 0);
    assert_eq!(count(&mut || (&x + 1).matmul_into(&x, &mut out)), 1);
    assert_eq!(out[[39, 39]], 80);
    Ok(())
}
