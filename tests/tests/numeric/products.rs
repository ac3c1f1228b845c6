//! Matrix products.

use std::fmt::Debug;

use tenspan::Result;
use tenspan::prelude::*;

use crate::sample::{Sample, any, assert_same, seeds, small};

fn check<T: Number>(value: fn(&mut fastrand::Rng) -> T, dot: fn(&[(T, T)]) -> T) {
    seeds(30, |random| {
        let most = random.choice([4, 9, 24]).unwrap();
        let [m, k, n] = [(); 3].map(|()| random.usize(..=most));
        let (batch, n) = (random.usize(1..4), if m < 3 { n * 4 } else { n });
        let (a, b) =
            (Sample::new(random, (batch, m, k), value), Sample::new(random, (batch, k, n), value));
        let (a, b) = (a.view(), b.view());
        let naive = |shared: bool| {
            (batch, m, n).indices().map(move |[at, i, j]| {
                let pair = |inner| (a[[at, i, inner]], b[[if shared { 0 } else { at }, inner, j]]);
                dot(&(0..k).map(pair).collect::<Vec<_>>())
            })
        };
        let mut out = Sample::new(random, (batch, m, n), small::<T>);
        let expected = out.with(naive(false));
        a.matmul_into(b, out.view_mut())?;
        assert_same(&out.data, &expected.data);
        assert_same(a.matmul(b.at(0))?.as_slice(), &naive(true).collect::<Vec<_>>());
        Ok(())
    });
}

fn exact<T: Scalar>(pairs: &[(T, T)]) -> T {
    pairs.iter().map(|(a, b)| a.cast::<f64>() * b.cast::<f64>()).sum::<f64>().cast()
}

#[test]
fn products_agree_with_the_triple_loop() {
    check(small::<f32>, exact);
    check(small::<f64>, exact);
    check(small::<bf16>, exact);
    check(any::<i16>, |pairs| {
        pairs.iter().fold(0, |sum, &(a, b)| a.wrapping_mul(b).wrapping_add(sum))
    });
}

#[test]
fn half_floats_accumulate_in_f32_across_blocks() -> Result<()> {
    let a = Tensor::full((3, 4096), f16::ONE)?;
    assert_eq!(a.matmul(a.view().transpose())?.as_slice(), [f16::from_f32(4096.0); 9]);

    let tall = Tensor::from_fn((600, 1), |[row, _]| f16::from_f32((row % 40) as f32))?;
    let product = tall.matmul(tall.view().transpose())?;
    assert!(product.shape().indices().all(|[i, j]| product[[i, j]] == tall[[i, 0]] * tall[[j, 0]]));
    Ok(())
}

#[test]
fn vectors_lose_their_axis_and_batches_broadcast() -> Result<()> {
    dim!(Batch);
    let (m, v) = (Inline::matrix([[1, 2, 3], [4, 5, 6]]), Inline::vector([1, 0, -1]));
    assert_eq!(m.matmul_inline(&v)?.into_array(), [-2, -2]);
    assert_eq!(v.matmul_inline(m.view().transpose())?.into_array(), [-2, -2]);
    assert_eq!(v.matmul_inline(&v)?.into_array(), 2);

    let a = Host::arange::<i32, _>(extents![Batch(2), Unit, 2, 3]).eval()?;
    let b = Host::arange::<i32, _>(extents![4, 3, 5]).eval()?;
    let c: Tensor<i32, shape![Batch, 4, 2, 5]> = a.matmul(&b)?;
    for [i, j] in (2, 4).indices() {
        assert_eq!(c.at(i).at(j).as_slice(), a.at(i).at(0).matmul(b.at(j))?.as_slice());
    }
    let shared: Tensor<i32, shape![4, 2, 5]> = m.matmul(&b)?;
    assert_eq!(shared.at(3).as_slice(), m.matmul(b.at(3))?.as_slice());
    Ok(())
}

#[test]
fn generic_code_needs_no_bound_for_a_plain_product() -> Result<()> {
    fn gram<T: Number, R: Dim, C: Dim, M: Space>(
        x: View<T, (R, C), impl Layout, M>,
    ) -> Result<Tensor<T, (C, C), M>> {
        x.transpose().matmul(x)
    }
    assert_eq!(gram(Inline::matrix([[1, 2], [3, 4]]).view())?.as_slice(), [10, 14, 14, 20]);
    Ok(())
}

#[test]
fn run_time_mismatches_name_both_shapes() -> Result<()> {
    fn message(result: Result<impl Debug>) -> String {
        result.unwrap_err().to_string()
    }
    let x = Tensor::<f32, _>::zeros((2, 3, 4))?;
    let mut out = Tensor::full((2, 3, 4), 7.0)?;
    assert_eq!(
        message(x.matmul(&x)),
        "matmul: cannot multiply shape [2, 3, 4] by [2, 3, 4]: the inner extents differ"
    );
    assert_eq!(
        message(x.matmul(&Tensor::zeros((5, 4, 1))?)),
        "matmul: shapes [2, 3, 4] and [5, 4, 1] do not match"
    );
    assert!(message(x.matmul(&Tensor::zeros((1, 4, 1))?)).contains("`Unit`"));
    assert_eq!(
        message(x.matmul_into(x.view().transpose(), &mut out)),
        "matmul: shapes [2, 3, 3] and [2, 3, 4] do not match"
    );
    assert_eq!(out.as_slice(), [7.0; 24]);
    Ok(())
}
