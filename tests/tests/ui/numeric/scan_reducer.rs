use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let a = Tensor::<f32, _>::zeros(extents![4, 3])?;
    a.scan(tenspan::reduce::Mean, Last, tenspan::Scan::Inclusive)?;
    Ok(())
}
