//! Finds the CUDA toolkit's libraries and headers at run time.

mod headers;
mod library;

use std::fmt;
use std::path::PathBuf;

pub(crate) use headers::Headers;
pub(crate) use library::Component;

/// A version of CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    /// From `1000 * major + 10 * minor`, as the driver and the headers give it.
    fn from_number(number: u32) -> Self {
        Self { major: number / 1000, minor: number % 1000 / 10 }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The folders that may hold a toolkit, the user's choice first.
fn roots() -> impl Iterator<Item = PathBuf> {
    let chosen = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(std::env::var_os);
    let usual = ["/usr/local/cuda", "/opt/cuda"].into_iter().filter(|_| cfg!(unix));
    let roots = chosen.filter(|root| !root.is_empty()).chain(usual.map(Into::into));
    // conda keeps the headers only under `targets`.
    let target = if cfg!(target_arch = "aarch64") { "sbsa-linux" } else { "x86_64-linux" };
    roots.map(PathBuf::from).flat_map(move |root| [root.clone(), root.join("targets").join(target)])
}
