use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let mut x = Tensor::<f32, _>::zeros(extents![3, 3])?;
    x.update(|x| x + x.transpose())?;
    Ok(())
}
