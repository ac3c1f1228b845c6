use tenspan::prelude::*;

pub fn mistake(x: View<f32, shape![3]>) {
    let mut x = x;
    x[0] = 1.0;
}

fn main() {}
