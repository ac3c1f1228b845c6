use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let (a, b) = (Tensor::<f32, _>::zeros(extents![2, 3])?, Tensor::zeros(extents![4, 5])?);
    a.matmul(&b)?;
    Ok(())
}
