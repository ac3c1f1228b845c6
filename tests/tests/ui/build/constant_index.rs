use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![3, 4])?;
    let _ = x.at(Const::<3>);
    Ok(())
}
