use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<u8, _>::zeros(extents![1080, 1920])?;
    let _ = x.view().reshape(extents![5, 5]);
    Ok(())
}
