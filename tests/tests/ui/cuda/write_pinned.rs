use tenspan_cuda::prelude::*;

fn clear(x: &mut Tensor<f32, shape![3], Pinned>) {
    x.as_mut_slice().fill(0.0);
}

fn main() {}
