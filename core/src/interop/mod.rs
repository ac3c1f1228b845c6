//! Files, other crates and other languages, each behind its own feature.

#[cfg(any(feature = "npz", feature = "safetensors"))]
mod catalog;
mod complex;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(any(feature = "dlpack", feature = "npy", feature = "safetensors", feature = "serde"))]
#[allow(dead_code, reason = "each feature uses a part")]
mod elements;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod file;
#[cfg(feature = "image-0_25")]
mod image;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "npz")]
pub mod npz;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod replace;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "serde")]
pub mod serde;
