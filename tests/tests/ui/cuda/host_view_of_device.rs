use tenspan_cuda::prelude::*;

fn read(x: &DeviceTensor<f32, shape![3]>) {
    let _ = x.host();
}

fn main() {}
