use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let (a, b) = (Tensor::<f32, _>::zeros(extents![2, 3])?, Tensor::zeros(extents![5, 4])?);
    a.view().flatten().matmul(&b)?;
    Ok(())
}
