use tenspan::prelude::*;

pub fn mistake(a: View<i32, shape![3]>) {
    let _ = a.sqrt();
}

fn main() {}
