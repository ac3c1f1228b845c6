use tenspan_cuda::prelude::*;

fn race(x: &mut Tensor<f32, shape![3], Mapped>) -> f32 {
    let seen = x.host().unwrap();
    x.device_mut().fill(1.0).unwrap();
    seen[0]
}

fn main() {}
