use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![4, 3])?;
    a.cast::<tenspan::f8e5m2>().sum(..)?;
    Ok(())
}
