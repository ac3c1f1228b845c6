//! CUDA storage, kernels and fused operations for tenspan tensors.

pub mod kernel;
