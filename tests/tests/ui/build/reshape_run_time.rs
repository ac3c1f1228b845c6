use tenspan::prelude::*;

dim!(Batch);

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![Batch(2), 6])?;
    let _ = x.view().reshape(extents![3, 4]);
    Ok(())
}
