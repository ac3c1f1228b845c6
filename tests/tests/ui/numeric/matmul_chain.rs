use tenspan::prelude::*;

dim!(Seq, Ctx);

fn attention(
    q: &Tensor<f32, shape![Seq, 64]>,
    k: &Tensor<f32, shape![Ctx, 64]>,
    v: &Tensor<f32, shape![Ctx, 32]>,
    w: &Tensor<f32, shape![32, 8]>,
) -> tenspan::Result<Tensor<f32, shape![Seq, 8]>> {
    let scores = (q * 0.125).matmul(k)?;
    scores.softmax(Last).matmul(v)?.matmul(w)
}

fn main() {}
