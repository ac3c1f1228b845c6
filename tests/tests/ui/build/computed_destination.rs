use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let mut x = Tensor::<f32, _>::zeros(extents![5])?;
    x.assign(Tensor::matrix([[0.0; 3]; 2]).view().flatten())?;
    Ok(())
}
