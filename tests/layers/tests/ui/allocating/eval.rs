use tenspan::prelude::*;

fn main() {
    let a = Inline::vector([1.0f32, 2.0]);
    let _ = (&a + 1.0).eval();
}
