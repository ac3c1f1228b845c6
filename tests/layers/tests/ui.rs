//! What builds where there is no allocator, as in a kernel. trybuild gives tenspan only this
//! package's features.

#[test]
fn messages() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/ui/in_place.rs");
    cases.compile_fail("tests/ui/allocating/*.rs");
}
