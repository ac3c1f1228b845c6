use tenspan::prelude::*;

dim!(Batch, Time);

pub fn mistake(a: View<f32, shape![Batch, 4]>, b: View<f32, shape![Time, 4]>) {
    let _ = a * b;
}

fn main() {}
