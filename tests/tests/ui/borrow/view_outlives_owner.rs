use tenspan::prelude::*;

pub fn mistake(x: Tensor<f32, shape![3]>) {
    let view = x.view();
    drop(x);
    let _ = view[0];
}

fn main() {}
