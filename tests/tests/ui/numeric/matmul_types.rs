use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![3, 3])?;
    a.matmul(&Tensor::<f16, _>::zeros(extents![3, 3])?)?;
    Ok(())
}
