use tenspan::prelude::*;

pub fn mistake(mut x: Tensor<f32, shape![3]>) {
    let mut wide = x.view_mut().broadcast(extents![2, 3]);
    wide.fill(0.0);
}

fn main() {}
