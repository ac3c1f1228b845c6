//! The layers of a transformer, against expressions in wider types.

use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan::{NamedLayout, Result};
use tenspan_test_kernels::tiles::layers::{attention, linear_gelu, matmul, softmax};

use super::products::{laid_out, operands};
use super::{expect, instances};

instances! { softmaxes:
    halves<f16, 4096, true> approximate<f16, 4096, false> long<f16, 32768, false> floats<f32, 4096, true>
}
instances!(matmuls: rows<f16, RowMajor> columns<f16, ColMajor>);
instances! { causal_attention:
    narrow<64, 64, true> narrow_approximate<64, 64, false> wide<128, 64, true> wide_approximate<128, 128, false>
}
crate::on_both!(bias_and_gelu_follow_a_product);

fn uniform<T: Float, S: Shape>(shape: S, seed: u64, scale: f32) -> Result<Tensor<T, S>> {
    let mut random = fastrand::Rng::with_seed(seed);
    Tensor::from_fn(shape, |_| ((2.0 * random.f32() - 1.0) * scale).cast())
}

fn softmaxes<T: Float, const N: usize, const IS_EXACT: bool, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    for len in [N, N - 8, N / 2 + 1, 1] {
        let (x, mut out) = (uniform::<T, _>((3usize, len), 1, 8.0)?, on.zeros((3, len))?);
        softmax::<T, N, IS_EXACT>::launch(on.upload(&x)?.view(), out.view_mut())?;
        let expected = x.cast::<f64>().softmax(Last).eval()?;
        let tolerance = expected.max(..)?.item()? * if size_of::<T>() == 2 { 1e-3 } else { 1e-6 };
        expect("softmax", &out, tolerance, |at| expected[at])?;
    }
    Ok(())
}

fn matmuls<T: Float, L: NamedLayout, M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    for [m, k, n] in [[136, 328, 264], [127, 65, 257]] {
        let ((a, b, expected), mut out) = (operands::<T>([m, k, n])?, on.zeros((m, n))?);
        laid_out::<T, L, M>(on, &b, |b| matmul::launch(on.upload(&a)?.view(), b, out.view_mut()))?;
        expect("matmul", &out, 0.0, |at| expected[at].into())?;
    }
    Ok(())
}

fn bias_and_gelu_follow_a_product<M: Launch + Space>(on: &impl Machine<M>) -> Result<()> {
    let [m, k, n] = [130usize, 96, 264];
    let (x, w, bias) = (uniform((m, k), 1, 1.0)?, uniform((n, k), 2, 0.2)?, uniform((n,), 3, 1.0)?);
    let mut out = on.zeros((m, n))?;
    linear_gelu::launch(
        on.upload(&x)?.view(),
        on.upload(&w)?.view(),
        on.upload(&bias)?.view(),
        out.view_mut(),
    )?;
    let product = x.cast::<f32>().matmul(w.cast::<f32>().transpose())?;
    let expected = (&product + bias.cast::<f32>()).gelu_tanh().eval()?;
    expect("linear", &out, 5e-3, |at| expected[at].into())
}

fn causal_attention<const D: usize, const KEYS: usize, const IS_EXACT: bool, M: Launch + Space>(
    on: &impl Machine<M>,
) -> Result<()> {
    let (heads, tokens) = (2usize, 270usize);
    let shape = (heads, tokens, Const::<D>);
    let (q, k, v) = (uniform(shape, 1, 2.0)?, uniform(shape, 2, 2.0)?, uniform(shape, 3, 1.0)?);
    let mut out = on.zeros(shape)?;
    attention::<D, KEYS, IS_EXACT>::launch(
        on.upload(&q)?.view(),
        on.upload(&k)?.view(),
        on.upload(&v)?.view(),
        out.view_mut(),
    )?;
    let scores = q.cast::<f32>().matmul(k.cast::<f32>().transpose())?;
    let mask =
        Tensor::from_fn(
            (tokens, tokens),
            |[query, key]| if key <= query { 0.0 } else { f32::NEG_INFINITY },
        )?;
    let expected = (&scores / (D as f32).sqrt() + &mask).softmax(Last).matmul(v.cast::<f32>())?;
    expect("attention", &out, 2e-3, |at| expected[at].into())
}
