use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![_, 3]>) {
    let _ = (a * 2.0).eval_inline();
}

fn main() {}
