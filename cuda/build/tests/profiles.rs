//! The user's profiles and flags must not reach the GPU's build.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Tells a second run of the test to act as the package's build script.
const AS_SCRIPT: &str = "TENSPAN_TEST_AS_SCRIPT";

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
    // Inside the target directory, `core` is built once for this and all other packages.
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("profiles");
    let out = package.join("out");
    fs::remove_dir_all(&package).ok();
    for (path, text) in [
        ("Cargo.toml", &*format!("{MANIFEST}{profiles}")),
        ("src/lib.rs", KERNELS),
        ("sums/Cargo.toml", "[package]\nname = 'sums'\nedition = '2024'"),
        ("sums/src/lib.rs", SUMS),
        ("out/kernels.ptx", ""),
    ] {
        fs::create_dir_all(package.join(path).parent().unwrap()).unwrap();
        fs::write(package.join(path), text).unwrap();
    }
    let script = Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture"])
        .envs([(AS_SCRIPT, "1"), ("TARGET", "host"), ("RUSTC", "rustc"), ("CARGO", env!("CARGO"))])
        .envs([("CARGO_MANIFEST_DIR", &package), ("OUT_DIR", &out)])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let ptx = fs::read_to_string(out.join("kernels.ptx")).unwrap();
    assert!(ptx.contains(".entry total"), "{}", String::from_utf8_lossy(&script.stdout));
    ptx
}

#[test]
#[ignore = "needs the source of core"]
fn the_ptx_is_the_same_under_any_profile() {
    if env::var_os(AS_SCRIPT).is_some() {
        return tenspan_build::Build::new().compile();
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
