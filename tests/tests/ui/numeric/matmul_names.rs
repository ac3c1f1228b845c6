use tenspan::prelude::*;

dim!(Hidden, Tokens);

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![2, Hidden(3)])?;
    a.matmul(&Tensor::zeros(extents![Tokens(3), 5])?)?;
    Ok(())
}
