use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![10, 64])?;
    let _ = tenspan_layers::split_heads::<5, 64, _, _, _, _>(x.view());
    Ok(())
}
