use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3]>, b: View<f64, shape![3]>) {
    let _ = a + b;
}

fn main() {}
