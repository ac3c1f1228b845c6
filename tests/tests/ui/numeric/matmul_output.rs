use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let mut out = Tensor::<f32, _>::zeros(extents![2, 3])?;
    let a = Tensor::zeros(extents![2, 3])?;
    a.matmul_into(a.view().transpose(), &mut out)?;
    Ok(())
}
