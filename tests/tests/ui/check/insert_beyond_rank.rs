use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3, 4]>) {
    let _ = a.insert_axis(Axis::<3>);
}

fn main() {}
