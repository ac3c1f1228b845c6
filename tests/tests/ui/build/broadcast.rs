use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![2, 3])?;
    let _ = x.view().broadcast(extents![4, 3]);
    Ok(())
}
