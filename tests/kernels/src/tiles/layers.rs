//! The layers of a transformer.

use tenspan::kernel;
use tenspan::kernel::{InRows, InTile, Math, OutRows, OutTile, Prefetched};
use tenspan::prelude::*;

/// The softmax of each row, which has at most `N` values.
#[kernel((T, N, IS_EXACT) = [(f16, 4096, true), (f16, 4096, false), (f16, 32768, false), (f32, 4096, true)])]
pub fn softmax<T: Float, const N: usize, const IS_EXACT: bool>(
    x: InRows<T, shape![_, _], shape![{ N }]>,
    out: OutRows<T, shape![_, _], shape![{ N }]>,
) {
    let x = x.load(f32::NEG_INFINITY.cast()).cast::<f32>();
    let x = x - x.max(Last);
    let e = if IS_EXACT { x.exp() } else { x.exp_approx() };
    out.store((e * e.sum(Last).recip()).cast());
}

/// The product of two matrices.
#[kernel(T = [f16], L = [RowMajor, ColMajor])]
pub fn matmul<T: Float, L: Layout>(
    a: View<T, shape![_, _]>,
    b: View<T, shape![_, _], L>,
    out: OutTile<T, shape![_, _], shape![128, 256]>,
) {
    out.store(out.product(a, b).cast());
}

/// `gelu(x wᵀ + bias)`.
#[kernel]
pub fn linear_gelu(
    x: View<f16, shape![_, _]>,
    w: View<f16, shape![_, _]>,
    bias: View<f16, shape![_]>,
    out: OutTile<f16, shape![_, _], shape![128, 256]>,
) {
    let bias = out.load_vector(bias, f16::ZERO);
    let y = out.product(x, w.transpose()) + bias.cast::<f32>();
    out.store(y.gelu_tanh_approx().cast());
}

/// The queries of one block.
const QUERIES: usize = 128;

/// Causal attention over `[heads, tokens, D]`, which takes `KEYS` keys at a time.
#[kernel((D, KEYS, IS_EXACT) = [(64, 64, false), (64, 64, true), (128, 128, false), (128, 64, true)])]
pub fn attention<const D: usize, const KEYS: usize, const IS_EXACT: bool>(
    q: InTile<f16, shape![_, _, { D }], shape![{ QUERIES }, { D }]>,
    mut k: Prefetched<f16, shape![_, _, { D }], shape![{ KEYS }, { D }]>,
    mut v: Prefetched<f16, shape![_, _, { D }], shape![{ KEYS }, { D }]>,
    out: OutTile<f16, shape![_, _, { D }], shape![{ QUERIES }, { D }]>,
) {
    let ([head, first, _], block) = (out.origin(), out.block());
    let (q, scale) = (q.load(f16::ZERO), 1.0 / Math::sqrt(D as f32));
    let query = block.arange::<i32, _>(extents![{ QUERIES }, Unit]) + first as i32;
    let mut top = block.full(extents![{ QUERIES }, Unit], f32::NEG_INFINITY);
    let mut total = block.zeros::<f32, _>(extents![{ QUERIES }, Unit]);
    let mut sum = block.zeros::<f32, _>(extents![{ QUERIES }, { D }]);
    for at in (0..first + QUERIES).step_by(KEYS) {
        let mut scores = q.matmul(k.load([head, at, 0]).transpose());
        if at + KEYS > first {
            let key =
                block.from_fn(extents![{ QUERIES }, { KEYS }], move |[_, key]| (at + key) as i32);
            scores = key.less_equal(query).select(scores, f32::NEG_INFINITY);
        }
        let new_top = top.maximum(scores.max(Keep(Last)) * scale);
        let (weights, decay) = match IS_EXACT {
            true => (scores.mul_add(scale, -new_top).exp(), (top - new_top).exp()),
            false => {
                let (scale, shift) =
                    (scale * core::f32::consts::LOG2_E, new_top * -core::f32::consts::LOG2_E);
                (scores.mul_add(scale, shift).exp2_approx(), (top - new_top).exp_approx())
            }
        };
        (top, total) = (new_top, total * decay + weights.sum(Keep(Last)));
        sum = weights.cast::<f16>().matmul_add(v.load([head, at, 0]), sum * decay);
    }
    out.store((sum * total.recip()).cast());
}
