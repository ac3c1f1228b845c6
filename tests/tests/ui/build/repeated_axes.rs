use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![2, 3])?;
    let _ = x.view().permute((Axis::<1>, Last));
    Ok(())
}
