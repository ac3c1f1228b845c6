use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![_, _]>) {
    let _ = a.try_into_shape::<shape![2, 3, 4]>();
}

fn main() {}
