use tenspan::prelude::*;

#[derive(Tensors)]
struct Norm {
    weight: Tensor<f32, shape![8]>,
    epsilon: f32,
}

#[derive(Tensors)]
struct Twice {
    weight: Tensor<f32, shape![8]>,
    #[tensors(rename = "weight")]
    bias: Tensor<f32, shape![8]>,
}

#[derive(Tensors)]
struct Unknown(#[tensors(ignore)] Vec<u8>);

#[derive(Tensors)]
enum Either {}

fn main() {}
