use tenspan::prelude::*;

pub fn mistake() {
    let _ = Tensor::vector([true, false]);
}

fn main() {}
