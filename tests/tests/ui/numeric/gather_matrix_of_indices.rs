use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    Tensor::<f32, _>::zeros(extents![4, 3])?.gather(&Tensor::matrix([[0, 1], [2, 3]]))?;
    Ok(())
}
