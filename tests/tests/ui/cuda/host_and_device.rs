use tenspan_cuda::prelude::*;

fn add(x: &DeviceTensor<f32, shape![3]>, y: &Tensor<f32, shape![3]>) {
    let _ = x + y;
}

fn main() {}
