use tenspan::prelude::*;

pub fn mistake(a: View<f32, shape![3, 4], ColMajor>) {
    let _ = a.reshape(extents![12]);
}

fn main() {}
