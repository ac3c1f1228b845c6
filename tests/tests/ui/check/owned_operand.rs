use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3]>, b: Tensor<f32, shape![3]>) {
    let _ = a + b;
}

fn main() {}
