use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![4, 3])?;
    let b = tenspan::concat(Last, [&a, &a])?;
    einsum!("ij,ij->i", &a, &b)?;
    Ok(())
}
