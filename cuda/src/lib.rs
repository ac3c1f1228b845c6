//! CUDA storage, kernels and fused operations for tenspan tensors.
//!
//! A [`Gpu`] makes tensors in [`Device`], [`Pinned`] or [`Mapped`] memory. They are the tensors of
//! the `tenspan` crate, and an expression over device tensors runs as one kernel. Work is queued on
//! a [`Stream`], and tenspan inserts the waits that other streams and the host need.
//!
//! ```no_run
//! use tenspan_cuda::prelude::*;
//!
//! let gpu = Gpu::open(0)?;
//! let x = gpu.upload(&Tensor::matrix([[1.0f32, 2.0], [3.0, 4.0]]))?;
//! let y = (x.view().transpose() * 2.0).eval()?;
//! assert_eq!(y.download()?.as_slice(), [2.0, 6.0, 4.0, 8.0]);
//! # Ok::<(), tenspan::Error>(())
//! ```

pub mod alloc;
#[cfg(feature = "nccl")]
pub mod collectives;
mod driver;
#[cfg(test)]
mod emulation;
mod error;
mod graph;
mod interop;
pub mod kernel;
mod ops;
mod storage;
mod stream;
mod tensor;
mod toolkit;
mod transfer;

pub use error::CudaError;
pub use graph::{Graph, Recorded, Recorder, Tensors};
#[cfg(any(feature = "cudarc-0_19", feature = "cust-0_3"))]
pub use interop::buffers::{ForeignBuffer, ForeignBufferMut, ForeignStream};
#[cfg(feature = "dlpack")]
pub use interop::dlpack;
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
        OnGpu, Pinned, Recorder, Transfer, ViewExt, ViewMutExt,
    };
}
