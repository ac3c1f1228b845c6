//! CUDA storage, kernels and fused operations for tenspan tensors.

pub mod alloc;
mod driver;
mod error;
mod graph;
pub mod kernel;
mod ops;
mod storage;
mod stream;
mod tensor;
mod transfer;

pub use error::CudaError;
pub use graph::{Graph, Tensors};
pub use storage::{AnyMemory, Device, Flag, Gpu, GpuMemory, Mapped, PageLocked, Pinned};
pub use stream::{Event, Stream};
pub use tensor::{
    Buffer, CopyFrom, DeviceTensor, DeviceView, DeviceViewMut, DynExt, Foreign, OnGpu, Transfer,
    ViewExt, ViewMutExt, host_zeros,
};

/// What most programs need, `tenspan::prelude` included.
pub mod prelude {
    pub use tenspan::prelude::*;

    pub use crate::{
        Buffer, CopyFrom, Device, DeviceTensor, DeviceView, DeviceViewMut, DynExt, Gpu, Mapped,
        OnGpu, Pinned, Transfer, ViewExt, ViewMutExt,
    };
}
