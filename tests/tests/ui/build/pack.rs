use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<u8, _>::zeros(extents![4, 4])?;
    let _ = x.view().pack::<[u8; 3]>();
    Ok(())
}
