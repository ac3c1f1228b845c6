use tenspan_cuda::prelude::*;

fn first(x: &DeviceTensor<f32, shape![3]>) -> f32 {
    x[0]
}

fn main() {}
