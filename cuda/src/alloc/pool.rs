//! The driver's stream-ordered pool.

use std::ptr::NonNull;

use tenspan::{MemoryKind, Place, Result, Strategy};

use super::stats::Meter;
use super::{Allocator, Stats, exhausted, granted};
use crate::driver::memory::PoolHandle;
use crate::driver::{Context, StreamHandle};
use crate::error::{CudaError, During};
use crate::stream::{Stream, forbid_capture};

/// Device memory from a stream-ordered pool of the driver. This is the default.
///
/// It keeps what is freed until [`shrink`](Allocator::shrink). The process's default pool, which
/// other libraries use, is left alone.
pub struct Pool {
    /// Carries the calls that come with no stream.
    own_stream: StreamHandle,
    handle: PoolHandle,
    meter: Meter,
}

impl Pool {
    pub(crate) fn on(context: &Context) -> Result<Self> {
        let op = "create a pool";
        if !context.properties().memory_pools {
            let (ordinal, feature) = (context.ordinal(), "memory pools");
            return Err(CudaError::Unsupported { op, ordinal, feature }.into());
        }
        Ok(Self {
            own_stream: StreamHandle::new(context).during(op)?,
            handle: PoolHandle::new(context).during(op)?,
            meter: Meter::default(),
        })
    }
}

// SAFETY: the driver's pool gives distinct blocks aligned to at least 256 bytes, and orders the
// reuse of a block after the stream that freed it.
unsafe impl Allocator for Pool {
    fn place(&self) -> Place {
        Place::device(self.handle.context().ordinal()).with_strategy(Strategy::Pool)
    }

    #[inline]
    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        // The driver would first try to reserve it, which is slow.
        if bytes > self.handle.context().properties().total_memory {
            return Err(exhausted(MemoryKind::Device, bytes));
        }
        let block =
            self.handle.allocate(bytes.max(1), stream.map_or(&self.own_stream, Stream::handle));
        let block = granted(block, MemoryKind::Device, bytes)?;
        self.meter.add(bytes);
        if stream.is_none()
            && let Err(error) = self.own_stream.synchronize().during("allocate")
        {
            // SAFETY: the block is new, and nothing has used it.
            unsafe { self.free(block, bytes, None) };
            return Err(error);
        }
        Ok(block)
    }

    #[inline]
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        self.meter.remove(bytes);
        // SAFETY: the caller gives up a block of this pool, whose work the stream covers.
        let _ = unsafe { self.handle.free(block, stream.map_or(&self.own_stream, Stream::handle)) };
    }

    fn stats(&self) -> Stats {
        let stats = self.meter.read();
        Stats { reserved: self.handle.reserved().unwrap_or(stats.in_use), ..stats }
    }

    fn shrink(&self) -> Result<()> {
        forbid_capture("shrink")?;
        self.handle.context().synchronize().and_then(|()| self.handle.trim()).during("shrink")
    }
}
