//! Why a build failed, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("tenspan-build runs from a build script, but Cargo's variable {0} is not set")]
    NoBuildScript(&'static str),

    #[error(
        "Rust kernels need the source of `core`, which is not in {}.\n\
         Run `rustup component add rust-src`, or set RUST_SRC_PATH to the `library` folder of the \
         source of this Rust version.",
        .0.display()
    )]
    NoSource(PathBuf),

    #[error("this rustc cannot compile for NVIDIA GPUs; install one with rustup.\n{0}")]
    NoTarget(String),

    #[error("cannot build kernels for arch {arch}; choose one of {known:?}")]
    Arch { arch: u32, known: Vec<u32> },

    #[error("the kernels do not compile for the GPU.\n{log}{}", hint(log))]
    Compile { log: String },

    #[error(
        "the kernels call `{0}`, which does not exist on the GPU; they can use only Rust code that \
         is `no_std`"
    )]
    Unresolved(String),

    #[error(
        "the tile kernel `{kernel}` uses the writable static `{name}`, through which the threads of a \
         block could part ways; pass a tensor instead"
    )]
    Static { kernel: String, name: String },

    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// Names the file or program in an I/O error.
pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { path: path.to_owned(), source }
}

fn hint(log: &str) -> &'static str {
    if log.contains("can't find crate for `std`") || log.contains("can't find crate for `alloc`") {
        "\nA GPU has no `std` or `alloc`. Mark the library `#![no_std]`, depend on tenspan with \
         `default-features = false, features = [\"derive\"]`, and list what only the host needs \
         under `[target.'cfg(not(target_arch = \"nvptx64\"))'.dependencies]`."
    } else {
        ""
    }
}
