use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![100, 64])?;
    let _ = x.view().tiles(extents![16, 16]);
    Ok(())
}
