use tenspan_cuda::prelude::*;

fn operand(x: &Tensor<f32, shape![3], Pinned>) {
    let _ = x.device();
}

fn main() {}
