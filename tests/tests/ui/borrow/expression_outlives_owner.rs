use tenspan::prelude::*;

pub fn mistake(x: Tensor<f32, shape![3]>) {
    let doubled = &x * 2.0;
    drop(x);
    let _ = doubled.eval();
}

fn main() {}
