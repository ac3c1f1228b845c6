use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![10, 64])?;
    let _ = x.view().unflatten(Last, extents![5, _]);
    Ok(())
}
