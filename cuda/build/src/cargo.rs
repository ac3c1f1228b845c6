//! The second run of Cargo, which builds `core` and the package's library for the GPU.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result, io};
use crate::toolchain::TARGET;
use crate::{Build, inputs, settings, signs, statics, variable};

/// Tells `#[kernel]` to leave all other kernels empty.
const ONLY_VARIABLE: &str = "TENSPAN_ONLY_KERNELS";

pub struct Built {
    pub ptx: String,
    /// The files whose change calls for another build.
    pub inputs: Vec<PathBuf>,
}

/// `only` lists signatures, as `hopper::kernels` does.
pub fn build(
    build: &Build,
    processor: &str,
    only: Option<&str>,
    package: &Path,
    out: &Path,
    source: &Path,
) -> Result<Built> {
    let folder = shared_folder(out).join(processor);
    fs::create_dir_all(&folder).map_err(io(&folder))?;
    // Cargo's own lock ends before the results have been read.
    let lock = File::create(folder.join("lock")).map_err(io(&folder))?;
    lock.lock().map_err(io(&folder))?;

    // Cargo leaves this file alone when the library is fresh, so each configuration has its own.
    let mut hasher = DefaultHasher::new();
    (build, package).hash(&mut hasher);
    let ptx = folder.join(format!("{:016x}.ptx", hasher.finish()));
    let mut emit = OsString::from("--emit=asm=");
    emit.push(&ptx);
    let ir = ptx.with_extension("ll");
    let mut emit_ir = OsString::from("--emit=llvm-ir=");
    emit_ir.push(&ir);

    let cargo = variable("CARGO")?;
    let mut command = Command::new(&cargo);
    command
        .current_dir(package)
        .args(["rustc", "--lib", "--crate-type=staticlib", "-Zbuild-std=core", "--target", TARGET])
        .args(["--quiet", "--color=never", "--message-format=json-render-diagnostics"])
        .args(["--no-default-features", "--features", &build.features.join(",")])
        .arg("--target-dir")
        .arg(&folder);
    settings::apply(&mut command, processor, &folder, source);
    command.env_remove(ONLY_VARIABLE).envs(only.map(|only| (ONLY_VARIABLE, only)));
    command.arg("--").args([emit, emit_ir]);
    let output = command.output().map_err(io(&cargo))?;
    if !output.status.success() {
        return Err(Error::Compile { log: String::from_utf8_lossy(&output.stderr).into_owned() });
    }

    let ptx = fs::read_to_string(&ptx).map_err(io(&ptx))?;
    if let Some(name) = unresolved(&ptx) {
        return Err(Error::Unresolved(name.to_owned()));
    }
    if let Some((kernel, name)) =
        statics::reached_by_tiles(&fs::read_to_string(&ir).map_err(io(&ir))?)
    {
        let name = format!("{:#}", rustc_demangle::demangle(name));
        return Err(Error::Static { kernel: kernel.to_owned(), name });
    }
    let inputs = inputs::list(&String::from_utf8_lossy(&output.stdout), package)?;
    Ok(Built { ptx: signs::made_exact(&ptx), inputs })
}

/// A folder at the top of the target directory, so that all profiles and packages build `core` once.
fn shared_folder(out: &Path) -> PathBuf {
    let target = out.ancestors().find(|folder| folder.join(".rustc_info.json").is_file());
    target.unwrap_or(out).join("tenspan-ptx")
}

/// The first function that the PTX declares and does not define. The driver would refuse it.
fn unresolved(ptx: &str) -> Option<&str> {
    let declarations = ptx.lines().filter_map(|line| line.strip_prefix(".extern .func"));
    // The driver supplies `vprintf`.
    declarations.filter_map(|it| it.split_whitespace().last()).find(|&name| name != "vprintf")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_without_a_body_is_found() {
        let ptx = ".func helper\n.extern .func  (.param .b32 func_retval0) cosf\n(\n";
        assert_eq!(unresolved(ptx), Some("cosf"));
        assert_eq!(unresolved(".visible .entry saxpy(\n"), None);
    }
}
