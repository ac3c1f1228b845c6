use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![224, 3]>, b: View<f32, shape![4, 4]>) {
    let _ = a.concat(Axis::<0>, b);
}

fn main() {}
