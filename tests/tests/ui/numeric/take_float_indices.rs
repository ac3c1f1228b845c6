use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![4, 3])?;
    a.take(Last, &[0.0f32, 1.0])?;
    Ok(())
}
