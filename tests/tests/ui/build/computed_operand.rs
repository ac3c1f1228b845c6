use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![2, 3])?;
    let _ = x.view().flatten() + &Tensor::vector([0.0; 5]);
    Ok(())
}
