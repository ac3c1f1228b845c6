use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![1, 2, 3, 4, 5, 6, 7, 8]>) {
    let _ = a.bytes();
}

fn main() {}
