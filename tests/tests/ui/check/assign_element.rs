use tenspan::prelude::*;

pub fn mistake(mut out: ViewMut<f16, shape![4]>, a: View<f32, shape![4]>) {
    let _ = out.assign(a);
}

fn main() {}
