use tenspan::prelude::*;

pub fn mistake(mut out: ViewMut<f32, shape![4, 3]>, a: View<f32, shape![3, 4]>) {
    let _ = out.assign(a * 2.0);
}

fn main() {}
