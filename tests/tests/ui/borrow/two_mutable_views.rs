use tenspan::prelude::*;

pub fn mistake(mut x: Tensor<f32, shape![3, 3]>) {
    let mut a = x.view_mut();
    let mut b = x.view_mut();
    a[[0, 0]] = 1.0;
    b[[0, 0]] = 2.0;
}

fn main() {}
