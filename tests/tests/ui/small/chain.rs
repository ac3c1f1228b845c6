use tenspan::prelude::*;
use tenspan::small::Matrix;

fn by_value<const N: usize, const M: usize>(
    p: Matrix<f32, N, N>,
    h: Matrix<f32, M, N>,
    r: Matrix<f32, M, M>,
) -> Option<Matrix<f32, N, N>> {
    let pht = p.product(h);
    let gain = pht.product((h.product(pht) + r).inverse()?);
    Some(p - gain.product(h).product(p))
}

fn by_expressions<const N: usize, const M: usize>(
    p: &Matrix<f32, N, N>,
    h: &Matrix<f32, M, N>,
    r: &Matrix<f32, M, M>,
) -> tenspan::Result<Matrix<f32, N, N>> {
    let pht = p.matmul_inline(h)?;
    let s = (&h.matmul_inline(&pht)? + r).eval_inline()?;
    let gain = pht.matmul_inline(&s)?;
    gain.matmul_inline(r)?.matmul_inline(gain.transpose())
}

fn main() {}
