use tenspan::prelude::*;

pub fn mistake(mut x: Tensor<f32, shape![3, 3]>) {
    let _ = x.assign(&x + x.view().transpose());
}

fn main() {}
