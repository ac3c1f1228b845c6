use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![2, 3, 4])?;
    let _ = x.view().flatten_axes(Axis::<2>, Axis::<1>);
    Ok(())
}
