use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3, 4]>) {
    let _ = a[[0, 1, 2]];
}

fn main() {}
