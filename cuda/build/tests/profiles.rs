//! The user's profiles and flags must not reach the GPU's build.

mod common;

const MANIFEST: &str = r#"
[package]
name = "kernels"
edition = "2024"

[dependencies]
sums.path = "sums"

[workspace]
"#;

const KERNELS: &str = r#"
#![no_std]

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn total(values: &[i32; 24], out: &mut i32) {
    debug_assert!(*out > 0);
    *out += sums::weighted(values) + values.iter().sum::<i32>();
}
"#;

const SUMS: &str = r#"
#![no_std]

pub fn weighted(values: &[i32; 24]) -> i32 {
    debug_assert!(values[0] > 0);
    values.iter().zip(1..).map(|(value, weight)| value * weight).sum()
}
"#;

const SLOW: &str = "
opt-level = 's'
debug = true
debug-assertions = true
overflow-checks = true
codegen-units = 16
incremental = true
strip = true
";

/// The PTX of a package with these profiles, under these variables.
fn ptx(profiles: &str, variables: &[(&str, &str)]) -> String {
    let files = [
        ("Cargo.toml", &*format!("{MANIFEST}{profiles}")),
        ("src/lib.rs", KERNELS),
        ("sums/Cargo.toml", "[package]\nname = 'sums'\nedition = '2024'"),
        ("sums/src/lib.rs", SUMS),
    ];
    let ptx = common::build("profiles", &files, variables).unwrap();
    assert!(ptx.contains(".entry total"), "{ptx}");
    ptx
}

#[test]
#[ignore = "needs the source of core"]
fn the_ptx_is_the_same_under_any_profile() {
    if common::act_as_script() {
        return;
    }
    let plain = ptx("", &[]);
    for table in ["release", "dev", "release.package.sums", "release.package.kernels"] {
        assert_eq!(ptx(&format!("[profile.{table}]{SLOW}"), &[]), plain, "profile.{table}");
    }
    let variables = [
        ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1"),
        ("CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS", "true"),
        ("CARGO_PROFILE_PTX_OVERFLOW_CHECKS", "true"),
        ("CARGO_INCREMENTAL", "1"),
        ("RUSTFLAGS", "-Copt-level=0"),
        ("CARGO_ENCODED_RUSTFLAGS", "-Coverflow-checks=on"),
    ];
    assert_eq!(ptx("", &variables), plain, "{variables:?}");
}
