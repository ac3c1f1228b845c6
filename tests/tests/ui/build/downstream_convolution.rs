use tenspan::prelude::*;

fn main() -> tenspan::Result<()> {
    let x = Tensor::<f32, _>::zeros(extents![2, 2])?;
    let kernel = Inline::matrix([[1.0; 5]; 5]);
    let _ = tenspan_layers::Convolution::<5, 1, 1>::new(kernel).output_shape(x.shape());
    Ok(())
}
