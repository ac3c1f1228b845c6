use tenspan_cuda::prelude::*;

fn fill(x: &mut DeviceTensor<f32, shape![3]>) {
    let _ = x.copy_from(&[0.0; 4]);
}

fn main() {}
