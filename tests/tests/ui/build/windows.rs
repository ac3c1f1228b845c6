use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![3])?;
    let _ = x.view().windows(Last, Const::<5>, Const::<1>);
    Ok(())
}
