use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![4, 6])?;
    let _ = x.into_reshaped(extents![25]);
    Ok(())
}
