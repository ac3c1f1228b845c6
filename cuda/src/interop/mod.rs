//! Other CUDA libraries, each behind its own feature.

#[cfg(any(feature = "cudarc-0_19", feature = "cust-0_3"))]
pub(crate) mod buffers;
#[cfg(feature = "cudarc-0_19")]
mod cudarc;
#[cfg(feature = "cust-0_3")]
mod cust;
#[cfg(feature = "dlpack")]
pub mod dlpack;
