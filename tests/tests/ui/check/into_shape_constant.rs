use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![224, 3]>) {
    let _ = a.into_shape::<shape![228, 3]>();
}

fn main() {}
