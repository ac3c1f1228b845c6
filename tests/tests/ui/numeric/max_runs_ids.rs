use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    Tensor::<f32, _>::zeros(extents![4, 3])?.max_runs(&[0, 0, 1])?;
    Ok(())
}
