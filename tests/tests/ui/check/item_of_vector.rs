use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3]>) {
    let _ = a.item();
}

fn main() {}
