use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![8, 2, 3])?;
    a.matmul(&Tensor::zeros(extents![1, 3, 5])?)?;
    Ok(())
}
