use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![8, 8]>) {
    let _ = a.tiles(extents![2]);
}

fn main() {}
