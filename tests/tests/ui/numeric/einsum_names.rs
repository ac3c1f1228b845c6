use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    dim!(Seq, Ctx);
    let a = Tensor::<f32, _>::zeros(extents![Seq(4), Ctx(4)])?;
    einsum!("qk,kq->q", &a, a.view().into_dyn())?;
    einsum!("qq", &a)?;
    Ok(())
}
