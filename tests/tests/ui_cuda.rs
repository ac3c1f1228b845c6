//! The compiler's message for each mistake with a GPU's types. It needs a toolkit, and no GPU.

#![cfg(feature = "cuda")]

#[test]
fn messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/cuda/*.rs");
}
