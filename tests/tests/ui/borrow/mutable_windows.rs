use tenspan::prelude::*;

pub fn mistake(mut x: Tensor<f32, shape![3]>) {
    let _ = x.view_mut().windows(Last, Const::<2>, Const::<1>);
}

fn main() {}
