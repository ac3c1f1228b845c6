//! What can go wrong on a GPU.

#[cfg(feature = "nccl")]
mod collective;
mod kernel;

use std::ops::Range;

#[cfg(feature = "nccl")]
pub use collective::CollectiveError;
pub use kernel::KernelError;
use tenspan::{Error, Place, Result};

use crate::driver::{DriverError, DriverResult};

/// A failure that is particular to CUDA. In each variant `op` names the operation.
///
/// It travels inside [`Error::Backend`]; [`CudaError::of`] finds it there.
///
/// ```no_run
/// use tenspan_cuda::{CudaError, Gpu};
///
/// match Gpu::open(0) {
///     Ok(gpu) => println!("{}", gpu.name()),
///     Err(error) if matches!(CudaError::of(&error), Some(CudaError::NoDriver)) => {}
///     Err(error) => return Err(error),
/// }
/// # Ok::<(), tenspan::Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum CudaError {
    /// The driver is not installed, or the library that was loaded is the toolkit's stub.
    #[error("no NVIDIA driver: {}", crate::driver::absence())]
    NoDriver,

    /// There is no GPU with this ordinal.
    #[error("no GPU {ordinal}: the NVIDIA driver sees {count} GPUs")]
    NoDevice { ordinal: u32, count: u32 },

    /// The GPU lacks something that the operation needs.
    #[error("{op}: GPU {ordinal} does not support {feature}")]
    Unsupported { op: &'static str, ordinal: u32, feature: &'static str },

    /// A driver call failed, and the GPU is still usable.
    #[error("{op}: {call} failed with code {code} ({description})")]
    Driver { op: &'static str, call: &'static str, code: i32, description: String },

    /// Work on the GPU faulted, perhaps in an earlier operation. Every later call fails too.
    #[error(
        "{op}: {call} reports a device fault, code {code} ({description}); this process cannot \
         use the GPU again"
    )]
    Fault { op: &'static str, call: &'static str, code: i32, description: String },

    /// One operation was given things of two GPUs.
    #[error("{op}: GPU {left} and GPU {right} are mixed in one operation; copy to one of them")]
    MixedGpus { op: &'static str, left: u32, right: u32 },

    /// No operand says which GPU to use.
    #[error("{op}: no operand belongs to a GPU; make one through a `Gpu`")]
    NoGpu { op: &'static str },

    /// The operation waits for the GPU or runs on the host, so a graph cannot replay it.
    #[error(
        "{op}: this needs the host, so it cannot be part of a graph; do it outside the capture"
    )]
    Capturing { op: &'static str },

    /// Work that was being captured asked for another stream.
    #[error("{op}: a graph is captured from one stream; do not enter the scope of another")]
    OtherStream { op: &'static str },

    /// Captured work uses a tensor that other code could use during a replay.
    #[error(
        "{op}: the work {action} {bytes} bytes of {memory} memory that the graph does not hold; pass \
         that tensor to `Graph::capture`, as `&mut` or by value if it is written, or return it"
    )]
    NotHeld { op: &'static str, action: &'static str, memory: &'static str, bytes: usize },

    /// A graph's tensors are no longer those that it was given.
    #[error(
        "{op}: one of the graph's tensors was replaced; write into it with `assign` or `copy_from`"
    )]
    Replaced { op: &'static str },

    /// An allocation would take an allocator past its limit.
    #[error("{op}: {bytes} bytes do not fit in {place}, which has {used} of {limit} bytes taken")]
    Limit { op: &'static str, place: Place, bytes: usize, used: usize, limit: usize },

    /// A request is larger than each block of a fixed-size allocator.
    #[error("{op}: {bytes} bytes do not fit in the {block_size}-byte blocks of {place}")]
    BlockSize { op: &'static str, place: Place, bytes: usize, block_size: usize },

    /// Memory is not of the kind, or on the GPU, that it was said to be.
    #[error("{op}: expected {expected} memory, found {actual}")]
    WrongPlace { op: &'static str, expected: Place, actual: Place },

    /// A shape reaches outside the allocation that a foreign pointer lies in.
    #[error("{op}: the elements at {needed:x?} lie outside the allocation at {allocation:x?}")]
    Outside { op: &'static str, needed: Range<usize>, allocation: Range<usize> },

    /// The cuBLAS library could not be loaded.
    #[error(
        "{op}: a product of floats needs cuBLAS, which could not be loaded ({reason}); install it \
         (it is part of the CUDA toolkit) and put it on the library path, or set CUDA_PATH to the \
         toolkit or TENSPAN_CUBLAS to its file"
    )]
    NoCublas { op: &'static str, reason: String },

    /// A call to cuBLAS failed with this `cublasStatus_t`.
    #[error("{op}: {call} failed with status {status}")]
    Cublas { op: &'static str, call: &'static str, status: i32 },

    /// A kernel could not be compiled, loaded or launched.
    #[error(transparent)]
    Kernel(KernelError),

    /// A communicator could not be made, or one of its calls failed.
    #[cfg(feature = "nccl")]
    #[error(transparent)]
    Collective(CollectiveError),
}

impl CudaError {
    /// The CUDA failure inside `error`, if it is one.
    pub fn of(error: &Error) -> Option<&Self> {
        match error {
            Error::Backend(inner) => inner.downcast_ref(),
            _ => None,
        }
    }
}

impl From<CudaError> for Error {
    #[cold]
    fn from(error: CudaError) -> Self {
        Self::Backend(Box::new(error))
    }
}

/// Turns a failed driver call into the error of an operation.
pub(crate) trait During<T> {
    fn during(self, op: &'static str) -> Result<T>;
}

impl<T> During<T> for DriverResult<T> {
    #[inline]
    fn during(self, op: &'static str) -> Result<T> {
        self.map_err(|error| failed(op, error))
    }
}

/// The driver or a library ran short, and did not say by how much.
pub(crate) fn out_of_device_memory(op: &'static str) -> Error {
    Error::OutOfMemory { op, memory: "device", bytes: 0 }
}

#[cold]
fn failed(op: &'static str, error: DriverError) -> Error {
    let DriverError { call, code } = error;
    match code {
        DriverError::NO_DRIVER => CudaError::NoDriver,
        DriverError::OUT_OF_MEMORY => return out_of_device_memory(op),
        _ if error.is_sticky() => {
            CudaError::Fault { op, call, code, description: error.describe() }
        }
        _ => CudaError::Driver { op, call, code, description: error.describe() },
    }
    .into()
}
