use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![8, 3])?;
    let _ = x.view().split_at(Last, Const::<4>);
    Ok(())
}
