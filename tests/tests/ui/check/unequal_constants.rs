use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3, 4]>, b: View<f32, shape![3, 5]>) {
    let _ = a + b;
}

fn main() {}
