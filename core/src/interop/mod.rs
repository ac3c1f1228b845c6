//! Files, other crates and other languages, each behind its own feature.

mod complex;
#[cfg(feature = "alloc")]
#[allow(dead_code, reason = "each feature uses a part")]
mod elements;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod file;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "safetensors")]
pub mod safetensors;
