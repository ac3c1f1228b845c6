use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![4, 3])?;
    let mut out = Tensor::zeros(extents![3, 4])?;
    a.sort_into(Last, tenspan::Order::Ascending, &mut out)?;
    Ok(())
}
