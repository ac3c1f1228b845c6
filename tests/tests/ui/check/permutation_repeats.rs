use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![2, 3, 4]>) {
    let _ = a.permute(axes![0, 1, 1]);
}

fn main() {}
