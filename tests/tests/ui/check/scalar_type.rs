use tenspan::prelude::*;

pub fn mistake(a: View<u8, shape![3]>) {
    let _ = a * 0.5f32;
}

fn main() {}
