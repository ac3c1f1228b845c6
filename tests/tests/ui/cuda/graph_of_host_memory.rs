use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

fn pageable(gpu: &Gpu, x: Tensor<f32, shape![3]>) {
    let _ = Graph::capture(gpu, x, |_| Ok(()));
}

fn main() {}
