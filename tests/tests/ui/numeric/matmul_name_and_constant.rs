use tenspan::prelude::*;

dim!(Batch, Seq, Ctx);

type Keys<'a> = View<'a, f32, shape![Batch, 12, Ctx, 64]>;

fn no_transpose(q: View<f32, shape![Batch, 12, Seq, 64]>, k: Keys) {
    let _ = q.matmul(k);
}

fn no_permute(q: View<f32, shape![Batch, Seq, 12, 64]>, k: Keys) {
    let _ = q.matmul(k.transpose());
}

fn main() {}
