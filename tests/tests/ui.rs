//! The compiler's message for each mistake. `TRYBUILD=overwrite` renews the snapshots.

#[test]
fn messages() {
    let cases = trybuild::TestCases::new();
    // With a case that passes, trybuild builds rather than checks, so `const` blocks fire too.
    cases.pass("tests/ui/pass/*.rs");
    cases.compile_fail("tests/ui/derive/*.rs");
    cases.compile_fail("tests/ui/kernel/*.rs");
    cases.compile_fail("tests/ui/numeric/*.rs");
    cases.compile_fail("tests/ui/small/*.rs");
    cases.compile_fail("tests/ui/check/*.rs");
    cases.compile_fail("tests/ui/build/*.rs");
    cases.compile_fail("tests/ui/borrow/*.rs");
}
