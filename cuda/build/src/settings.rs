//! The profile and the compiler's options for the GPU.

use std::path::Path;
use std::process::Command;

use crate::PTX_VARIABLE;

/// A profile must inherit from one of the user's, so this one states every setting.
const PROFILE: [&str; 11] = [
    r#"inherits="release""#,
    // With one unit and whole-program optimisation, rustc writes complete PTX and needs no linker.
    r#"lto="fat""#,
    "codegen-units=1",
    r#"panic="abort""#,
    "opt-level=3",
    "debug-assertions=false",
    "overflow-checks=false",
    "debug=false",
    r#"split-debuginfo="off""#,
    r#"strip="debuginfo""#,
    "rpath=false",
];

/// The user's settings for single packages outrank `PROFILE`. These come later still.
const OVERRIDES: [&str; 5] = [
    "-Ccodegen-units=1",
    "-Copt-level=3",
    "-Cdebug-assertions=off",
    "-Coverflow-checks=off",
    "-Cdebuginfo=0",
];

/// An array stays in registers only if every loop over it is unrolled in full.
const UNROLLING: [&str; 5] = [
    // Ten times the default, which fits 49 rounds with an `exp` in each.
    "-Cllvm-args=-unroll-threshold=3000",
    // An inclusive range turns into a plain loop only if its flag is followed through the body.
    // LLVM does little of that for a GPU, so rustc must inline the range's `next` itself.
    "-Zinline-mir-hint-threshold=500",
    "-Cllvm-args=-max-jump-threading-live-blocks=256",
    // Even then LLVM knows only a bound on its length, which the usual passes make no use of.
    "-Cllvm-args=-unroll-max-upperbound=32",
    "-Cpasses=function(loop-unroll<O3;upperbound;no-runtime;no-partial;no-peeling>,\
        sroa,instcombine<no-verify-fixpoint>,simplifycfg)",
];

/// Makes `#[inline]` an order. A call would send its arrays and tiles through the stack.
const INLINING: [&str; 2] = [
    "-Cllvm-args=-inlinehint-threshold=1000000",
    "-Cllvm-args=-inline-cold-callsite-threshold=1000000",
];

/// Keeps the host build's settings out of the device build.
pub fn apply(command: &mut Command, processor: &str, folder: &Path, source: &Path) {
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_FEATURE_") || text.starts_with("CARGO_CFG_") {
            command.env_remove(name);
        }
    }
    let flags = [
        &format!("-Ctarget-cpu={processor}"),
        "--cfg=tenspan_build",
        "-Zcrate-attr=feature(abi_ptx)",
        // A panic is then a trap where it stands, with no call and no message on the stack.
        "-Zunstable-options",
        "-Cpanic=immediate-abort",
        // Merged kernels would be aliases, which PTX does not allow.
        "-Zmerge-functions=disabled",
        // Code that only the host uses is dead here, which must not fail the build or bury an error.
        "--cap-lints=warn",
        "-Adead_code",
    ];
    let flags = [&flags[..], &OVERRIDES, &UNROLLING, &INLINING].concat();
    command
        .args(PROFILE.map(|setting| format!("--config=profile.ptx.{setting}")))
        .arg("--profile=ptx")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove(PTX_VARIABLE)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env("RUSTC_BOOTSTRAP", "1")
        // Cargo has no other way to build `core` from outside the sysroot.
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
}
