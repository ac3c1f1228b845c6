use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3, 4]>) {
    let _ = a.get(1);
}

fn main() {}
