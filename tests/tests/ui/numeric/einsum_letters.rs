use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![4, 3])?;
    einsum!("ij->ik", &a)?;
    Ok(())
}
