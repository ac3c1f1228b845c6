use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![4])?;
    let _ = x.view().unpack::<u8, 3>();
    Ok(())
}
