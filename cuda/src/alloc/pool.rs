//! The driver's stream-ordered pool.

use std::ptr::NonNull;
use std::sync::Arc;

use tenspan::{MemoryKind, Place, Result, Strategy};

use super::stats::Meter;
use super::{Allocator, Stats, exhausted, granted};
use crate::driver::memory::PoolHandle;
use crate::driver::{Context, DriverResult, Reclaim, StreamHandle, reclaimable};
use crate::error::{CudaError, During};
use crate::stream::{Stream, forbid_capture};

/// Device memory from a stream-ordered pool of the driver. This is the default.
///
/// It keeps what is freed until [`shrink`](Allocator::shrink), or until any call of tenspan finds
/// the GPU full. The process's default pool, which other libraries use, is left alone.
pub struct Pool(Arc<Inner>);

struct Inner {
    /// Carries the calls that come with no stream.
    own_stream: StreamHandle,
    handle: PoolHandle,
    meter: Meter,
}

impl Inner {
    /// The driver releases a block only once the host has waited for the very stream that freed it,
    /// or that stream has been destroyed and has run out.
    fn trim(&self) -> DriverResult {
        let context = self.handle.context();
        let waited = context.drain().and(self.own_stream.synchronize());
        waited.and(Stream::finish_frees(context.ordinal())).and(self.handle.trim())
    }
}

impl Reclaim for Inner {
    fn reclaim(&self) {
        let _ = self.trim();
    }
}

impl Pool {
    pub(crate) fn on(context: &Context) -> Result<Self> {
        let op = "create a pool";
        if !context.properties().memory_pools {
            let (ordinal, feature) = (context.ordinal(), "memory pools");
            return Err(CudaError::Unsupported { op, ordinal, feature }.into());
        }
        Ok(Self(reclaimable(Inner {
            own_stream: StreamHandle::new(context).during(op)?,
            handle: PoolHandle::new(context).during(op)?,
            meter: Meter::default(),
        })))
    }
}

// SAFETY: the driver's pool gives distinct blocks aligned to at least 256 bytes, and orders the
// reuse of a block after the stream that freed it.
unsafe impl Allocator for Pool {
    fn place(&self) -> Place {
        Place::device(self.0.handle.context().ordinal()).with_strategy(Strategy::Pool)
    }

    #[inline]
    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        // The driver would first try to reserve it, which is slow.
        if bytes > self.0.handle.context().properties().total_memory {
            return Err(exhausted(MemoryKind::Device, bytes));
        }
        let block =
            self.0.handle.allocate(bytes.max(1), stream.map_or(&self.0.own_stream, Stream::handle));
        let block = granted(block, MemoryKind::Device, bytes)?;
        self.0.meter.add(bytes);
        if stream.is_none()
            && let Err(error) = self.0.own_stream.synchronize().during("allocate")
        {
            // SAFETY: the block is new, and nothing has used it.
            unsafe { self.free(block, bytes, None) };
            return Err(error);
        }
        Ok(block)
    }

    #[inline]
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        self.0.meter.remove(bytes);
        stream.inspect(|stream| stream.note_free());
        // SAFETY: the caller gives up a block of this pool, whose work the stream covers.
        let _ =
            unsafe { self.0.handle.free(block, stream.map_or(&self.0.own_stream, Stream::handle)) };
    }

    fn stats(&self) -> Stats {
        let stats = self.0.meter.read();
        Stats { reserved: self.0.handle.reserved().unwrap_or(stats.in_use), ..stats }
    }

    fn shrink(&self) -> Result<()> {
        forbid_capture("shrink")?;
        self.0.trim().during("shrink")
    }
}
