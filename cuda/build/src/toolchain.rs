//! What the device build needs from the Rust installation.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result, io};

pub const TARGET: &str = "nvptx64-nvidia-cuda";
/// Where the standard library's source is, as rust-analyzer also reads it.
pub const SOURCE_VARIABLE: &str = "RUST_SRC_PATH";
const OLDEST_ARCH: u32 = 75;

/// Refuses an arch that LLVM does not know, for which it would silently pick another.
pub fn check_arch(rustc: &Path, arch: u32) -> Result<()> {
    let processors = ask(rustc, &["--print=target-cpus", "--target", TARGET])?;
    let mut known: Vec<u32> = processors
        .split_whitespace()
        .filter_map(|name| name.strip_prefix("sm_")?.parse().ok())
        .filter(|&arch| arch >= OLDEST_ARCH)
        .collect();
    known.sort_unstable();
    if known.contains(&arch) { Ok(()) } else { Err(Error::Arch { arch, known }) }
}

/// The `library` folder of Rust's source.
pub fn core_source(rustc: &Path) -> Result<PathBuf> {
    let library = match env::var_os(SOURCE_VARIABLE) {
        Some(path) => PathBuf::from(path),
        None => {
            Path::new(ask(rustc, &["--print=sysroot"])?.trim()).join("lib/rustlib/src/rust/library")
        }
    };
    if library.join("core/Cargo.toml").is_file() {
        Ok(library)
    } else {
        Err(Error::NoSource(library))
    }
}

fn ask(rustc: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new(rustc).args(arguments).output().map_err(io(rustc))?;
    if !output.status.success() {
        return Err(Error::NoTarget(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_or_old_arch_is_refused() {
        let rustc = Path::new("rustc");
        check_arch(rustc, 90).unwrap();
        for arch in [61, 77] {
            let message = check_arch(rustc, arch).unwrap_err().to_string();
            assert!(message.contains(&format!("arch {arch}; choose one of [75, 80")), "{message}");
        }
    }
}
