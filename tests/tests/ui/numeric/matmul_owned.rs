use tenspan::prelude::*;

fn squared(x: Tensor<f32, shape![3, 3]>, y: Tensor<f32, shape![3, 3]>) -> tenspan::Result<f32> {
    x.matmul(y)?.sum(..)?.item()
}

fn main() {}
