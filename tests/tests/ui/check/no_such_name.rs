use tenspan::prelude::*;

dim!(Batch, Time);

pub fn mistake(a: View<f32, shape![Batch, 4]>) {
    let _ = a.slice(Time, 0..2);
}

fn main() {}
