use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3, 4]>, b: View<f32, shape![3, 1]>) {
    let _ = a - b;
}

fn main() {}
