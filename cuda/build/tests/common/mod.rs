//! Builds a package for the GPU, with a second run of the test as its build script.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const AS_SCRIPT: &str = "TENSPAN_TEST_AS_SCRIPT";

/// In the second run, does the script's work and gives true.
pub fn act_as_script() -> bool {
    env::var_os(AS_SCRIPT).map(|_| tenspan_build::Build::new().compile()).is_some()
}

/// The PTX of a package with these files, under these variables, or else what its script printed.
pub fn build(
    name: &str,
    files: &[(&str, &str)],
    variables: &[(&str, &str)],
) -> Result<String, String> {
    // Inside the target directory, `core` is built once for this and all other packages.
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let out = package.join("out");
    fs::remove_dir_all(&package).ok();
    fs::create_dir_all(&out).unwrap();
    for (path, text) in files {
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
    fs::read_to_string(out.join("kernels.ptx"))
        .map_err(|_| String::from_utf8_lossy(&script.stdout).into_owned())
}

/// As `build`, for a library that depends on tenspan.
#[allow(dead_code, reason = "not every test uses it")]
pub fn build_library(name: &str, source: &str) -> Result<String, String> {
    let core = concat!(env!("CARGO_MANIFEST_DIR"), "/../../core");
    let manifest = format!(
        "[package]\nname = 'kernels'\nedition = '2024'\n[workspace]\n[dependencies]\n\
         tenspan = {{ path = '{core}', default-features = false, features = ['derive'] }}"
    );
    let lock = include_str!("../../../../Cargo.lock");
    let files = [("Cargo.toml", &*manifest), ("Cargo.lock", lock), ("src/lib.rs", source)];
    build(name, &files, &[])
}
