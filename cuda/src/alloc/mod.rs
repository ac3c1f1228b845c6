//! Allocators: where the bytes of device, pinned and mapped tensors come from.
//!
//! ```no_run
//! use std::sync::Arc;
//! use tenspan_cuda::Gpu;
//! use tenspan_cuda::alloc::{Allocator, Arena, Direct};
//!
//! let gpu = Gpu::open(0)?;
//! let arena = Arc::new(Arena::with_limit(Direct::device(&gpu), 1 << 30));
//! let gpu = gpu.with_allocator(arena.clone())?;
//! let tensor = gpu.zeros::<f32, _>((1024,))?;
//! assert_eq!(arena.stats().in_use, 4096);
//! # Ok::<(), tenspan::Error>(())
//! ```

mod arena;
mod blocks;
mod direct;
mod free_list;
mod limited;
mod pool;
mod registry;
mod stats;

use std::ptr::NonNull;
use std::sync::Arc;

use tenspan::{Error, MemoryKind, Place, Result};

pub use arena::Arena;
pub use blocks::Blocks;
pub use direct::Direct;
pub use limited::Limited;
pub use pool::Pool;
pub use registry::Registry;
pub use stats::Stats;

use crate::driver::{DriverError, DriverResult};
use crate::error::{CudaError, During};
use crate::stream::Stream;

/// The alignment of every block, in bytes.
pub const ALIGN: usize = 256;

/// A source of raw memory, in stream order.
///
/// A stream of `None` stands for the host: the block is free of queued work at the time of the
/// call. Tensors never show a block's earlier contents, so an allocator need not clear it.
///
/// # Safety
///
/// `place` never changes, and is true of every block. Pinned and mapped blocks have the same
/// address on the host and on the GPU. A block is aligned to [`ALIGN`], holds the bytes asked for,
/// stays valid until it is freed or the allocator is dropped, and overlaps no other live block.
/// The work that used it before it was last freed is ordered before its new use.
pub unsafe trait Allocator: Send + Sync + 'static {
    /// Where the blocks live.
    fn place(&self) -> Place;

    /// A block that work queued on `stream` from now on may use; with `None`, anyone at once.
    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>>;

    /// Takes a block back. It must not panic.
    ///
    /// # Safety
    ///
    /// The block is a live one of this allocator, of this size. Only work that `stream` already
    /// holds, or waits for, still uses it.
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>);

    /// How much is in use and reserved.
    fn stats(&self) -> Stats;

    /// Gives back the reserved memory that no block uses. It may wait for the GPU.
    fn shrink(&self) -> Result<()> {
        Ok(())
    }
}

// SAFETY: every call goes to the one allocator inside, which lives at least as long.
unsafe impl<A: Allocator + ?Sized> Allocator for Arc<A> {
    fn place(&self) -> Place {
        (**self).place()
    }

    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        (**self).allocate(bytes, stream)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        // SAFETY: the caller's promise.
        unsafe { (**self).free(block, bytes, stream) }
    }

    fn stats(&self) -> Stats {
        (**self).stats()
    }

    fn shrink(&self) -> Result<()> {
        (**self).shrink()
    }
}

/// Memory of this kind on the GPU with this ordinal.
pub(crate) fn place(kind: MemoryKind, ordinal: u32) -> Place {
    match kind {
        MemoryKind::Device => Place::device(ordinal),
        MemoryKind::Mapped => Place::mapped(ordinal),
        MemoryKind::Pinned => Place::pinned(ordinal),
        _ => Place::HOST,
    }
}

/// Reports the driver's lack of memory with the size.
#[inline]
fn granted(
    result: DriverResult<NonNull<u8>>,
    kind: MemoryKind,
    bytes: usize,
) -> Result<NonNull<u8>> {
    match result {
        Err(error) if error.code == DriverError::OUT_OF_MEMORY => Err(exhausted(kind, bytes)),
        other => other.during("allocate"),
    }
}

fn exhausted(kind: MemoryKind, bytes: usize) -> Error {
    Error::OutOfMemory { op: "allocate", memory: kind.name(), bytes }
}

/// Puts the caller's operation and size into the error of an allocator, which saw neither.
#[cold]
pub(crate) fn restated(mut error: Error, name: &'static str, asked: usize) -> Error {
    match &mut error {
        Error::OutOfMemory { op, bytes, .. } => (*op, *bytes) = (name, asked),
        Error::Backend(inner) => match inner.downcast_mut() {
            Some(CudaError::Limit { op, bytes, .. } | CudaError::BlockSize { op, bytes, .. }) => {
                (*op, *bytes) = (name, asked);
            }
            Some(CudaError::Driver { op, .. } | CudaError::Fault { op, .. }) => *op = name,
            _ => {}
        },
        _ => {}
    }
    error
}
