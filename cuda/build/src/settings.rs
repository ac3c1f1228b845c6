//! The profile and the compiler's options for the GPU.

use std::path::Path;
use std::process::Command;

use crate::PTX_VARIABLE;

/// With one unit and whole-program optimisation, rustc writes complete PTX and needs no linker.
const PROFILE: [&str; 5] =
    [r#"inherits="release""#, r#"lto="fat""#, "codegen-units=1", r#"panic="abort""#, "debug=false"];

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
        // Code that only the host uses is dead here, which must not fail the build.
        "--cap-lints=warn",
    ];
    command
        .args(PROFILE.map(|setting| format!("--config=profile.ptx.{setting}")))
        .arg("--profile=ptx")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove(PTX_VARIABLE)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env("RUSTC_BOOTSTRAP", "1")
        // Cargo has no other way to build `core` from outside the sysroot.
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
}
