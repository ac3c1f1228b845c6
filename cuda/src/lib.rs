//! CUDA storage, kernels and fused operations for tenspan tensors.

// Until the upper layers land.
#![allow(dead_code, unused_imports)]

pub mod alloc;
mod driver;
mod error;
pub mod kernel;
mod ops;
mod storage;
mod stream;
mod transfer;

pub use error::CudaError;
pub use storage::{Device, Flag, Gpu, Mapped, Pinned};
pub use stream::{Event, Stream};
