//! Softmax, products and attention as tile kernels.

use anyhow::Result;
use tenspan_cuda::prelude::*;
use tenspan_test_kernels::tiles::layers as kernels;

use super::{Timed, time};

const TOKENS: usize = 4096;
/// The heads of a batch, times their width.
const WIDTH: usize = 4 * 2048;

pub fn run(gpu: &Gpu, report: &dyn Fn(&str, Timed)) -> Result<()> {
    report("softmax", softmax::<f16, 4096, false>(gpu, (65_536, 4096))?);
    report("softmax, accurate", softmax::<f16, 4096, true>(gpu, (65_536, 4096))?);
    report("softmax, rows of 3072", softmax::<f16, 4096, false>(gpu, (87_000, 3072))?);
    report("softmax, rows of 4095", softmax::<f16, 4096, false>(gpu, (65_536, 4095))?);
    report("softmax, rows of 32000", softmax::<f16, 32_768, false>(gpu, (8192, 32_000))?);
    report("softmax, f32", softmax::<f32, 4096, true>(gpu, (32_768, 4096))?);
    for side in [4096, 8192] {
        report(&format!("matmul {side}"), matmul(gpu, [side; 3], false)?);
        report(&format!("matmul {side}, right operand transposed"), matmul(gpu, [side; 3], true)?);
    }
    report("matmul 4000x4008x4016", matmul(gpu, [4000, 4008, 4016], false)?);
    report("matmul 2047x2049x2051", matmul(gpu, [2047, 2049, 2051], false)?);
    report("bias and GELU", linear(gpu, [16_384, 768, 3072])?);
    report("attention 64", attention::<64, 64, false>(gpu)?);
    report("attention 64, accurate", attention::<64, 64, true>(gpu)?);
    report("attention 128", attention::<128, 128, false>(gpu)?);
    report("attention 128, accurate", attention::<128, 64, true>(gpu)?);
    Ok(())
}

fn normal<T: Float, S: Shape>(
    shape: S,
    seed: u64,
    scale: f32,
    gpu: &Gpu,
) -> Result<DeviceTensor<T, S>> {
    let mut values = gpu.zeros(shape)?;
    values.assign((Device::normal::<f32, _, _>(shape, seed) * scale).cast())?;
    Ok(values)
}

/// Whether no element is further from the expected one than `share` of the largest.
fn agree<T: Float, S: Shape>(
    actual: View<T, S, impl Layout, Device>,
    expected: View<f32, S, impl Layout, Device>,
    share: f32,
) -> Result<bool> {
    let error = (actual.cast::<f32>() - expected).abs().max(..)?.item()?;
    Ok(error <= share * expected.abs().max(..)?.item()?)
}

fn softmax<T: Float, const N: usize, const IS_EXACT: bool>(
    gpu: &Gpu,
    shape: (usize, usize),
) -> Result<Timed> {
    let (x, mut y) = (normal::<T, _>(shape, 1, 1.0, gpu)?, gpu.zeros(shape)?);
    let copy = time(gpu, || y.copy_from(&x))?;
    let seconds = time(gpu, || kernels::softmax::<T, N, IS_EXACT>::launch(x.view(), y.view_mut()))?;
    let correct = agree(y.view(), x.cast::<f32>().softmax(Last).eval()?.view(), 1e-3)?;
    Ok(Timed { seconds, peer: Some(copy), correct })
}

fn matmul(gpu: &Gpu, [m, k, n]: [usize; 3], is_transposed: bool) -> Result<Timed> {
    let a = normal::<f16, _>((m, k), 1, 1.0, gpu)?;
    let b = normal(if is_transposed { (n, k) } else { (k, n) }, 2, (k as f32).sqrt().recip(), gpu)?;
    let (mut ours, mut theirs) = (gpu.zeros((m, n))?, gpu.zeros((m, n))?);
    let (seconds, peer) = if is_transposed {
        let b = b.view().transpose().try_into_layout::<ColMajor>()?;
        super::side_by_side(
            gpu,
            || kernels::matmul::launch(a.view(), b, ours.view_mut()),
            || a.matmul_into(b, &mut theirs),
        )?
    } else {
        super::side_by_side(
            gpu,
            || kernels::matmul::launch(a.view(), b.view(), ours.view_mut()),
            || a.matmul_into(&b, &mut theirs),
        )?
    };
    Ok(Timed {
        seconds,
        peer: Some(peer),
        correct: agree(ours.view(), theirs.cast().eval()?.view(), 2e-3)?,
    })
}

fn linear(gpu: &Gpu, [m, k, n]: [usize; 3]) -> Result<Timed> {
    let (x, bias) = (normal((m, k), 1, 1.0, gpu)?, normal((n,), 2, 1.0, gpu)?);
    let (w, mut y) = (normal((n, k), 3, (k as f32).sqrt().recip(), gpu)?, gpu.zeros((m, n))?);
    let seconds =
        time(gpu, || kernels::linear_gelu::launch(x.view(), w.view(), bias.view(), y.view_mut()))?;
    let product = x.matmul(w.view().transpose())?;
    let expected = (product.cast::<f32>() + bias.cast::<f32>()).gelu_tanh().eval()?;
    Ok(Timed { seconds, peer: None, correct: agree(y.view(), expected.view(), 2e-3)? })
}

fn attention<const D: usize, const KEYS: usize, const IS_EXACT: bool>(gpu: &Gpu) -> Result<Timed> {
    let (shape, last) = ((WIDTH / D, TOKENS, Const::<D>), WIDTH / D - 1);
    let (q, k, v) =
        (normal(shape, 1, 1.0, gpu)?, normal(shape, 2, 1.0, gpu)?, normal(shape, 3, 1.0, gpu)?);
    let mut out = gpu.zeros(shape)?;
    let seconds = time(gpu, || {
        kernels::attention::<D, KEYS, IS_EXACT>::launch(
            q.view(),
            k.view(),
            v.view(),
            out.view_mut(),
        )
    })?;
    let [q, k, v] = [&q, &k, &v].map(|x| x.view().at(last).cast::<f32>());
    let scores = q.matmul(k.transpose())?;
    let place = Device::arange::<i32, _>((TOKENS, Unit));
    let scores = place
        .greater_equal(place.transpose())
        .select(&scores / (D as f32).sqrt(), f32::NEG_INFINITY);
    let correct = agree(out.view().at(last), scores.softmax(Last).matmul(v)?.view(), 1e-3)?;
    Ok(Timed { seconds, peer: None, correct })
}
