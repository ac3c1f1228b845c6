use tenspan_cuda::prelude::*;

fn first(x: &Tensor<f32, shape![3], Mapped>) -> f32 {
    x.as_slice()[0]
}

fn main() {}
