use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![224, 3])?;
    let joined = x.concat(Axis::<0>, &x)?;
    let _ = joined.into_shape::<shape![228, 3]>();
    Ok(())
}
