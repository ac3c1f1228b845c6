use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    Tensor::<f32, _>::zeros(extents![4, 3])?.gather(&[0.0f32, 1.0])?;
    Ok(())
}
