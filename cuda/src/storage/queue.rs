//! The one path by which work on tracked memory reaches a stream.

use std::alloc::Layout;
use std::cmp::Reverse;
use std::sync::MutexGuard;

use smallvec::SmallVec;
use tenspan::backend::Contents;
use tenspan::{Error, MemoryKind, Result};

use super::allocation::History;
use super::{Allocation, Capture, Gpu, Handle};
use crate::driver::{RawStream, memory};
use crate::error::{CudaError, During};
use crate::stream::{Access, Doubts, Stream, lock};

/// An operation with at most this many uses needs no heap.
const INLINE_USES: usize = 32;

/// An allocation that an operation touches. One allocation may be listed any number of times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub handle: Handle,
    pub access: Access,
}

impl Use {
    #[inline]
    pub fn read(handle: Handle) -> Self {
        Self { handle, access: Access::Read }
    }

    #[inline]
    pub fn write(handle: Handle) -> Self {
        Self { handle, access: Access::Write }
    }
}

/// Where one operation runs and allocates.
#[derive(Clone, Copy)]
pub(crate) struct Queue<'a> {
    pub gpu: &'a Gpu,
    pub stream: &'a Stream,
}

impl<'a> Queue<'a> {
    /// The thread's scope, or else the stream of `gpu`.
    ///
    /// # Safety
    ///
    /// The result is not used after the library call that asks for it has returned.
    #[inline]
    pub unsafe fn of(gpu: &'a Gpu) -> Self {
        // SAFETY: the caller's promise.
        Self { gpu, stream: unsafe { gpu.stream().or_scoped() } }
    }

    /// The thread's scope, or else the stream of the first allocation that is written, or else of
    /// the first that is read.
    ///
    /// # Safety
    ///
    /// As for [`Self::of`], and the allocations are alive for `'a`.
    #[inline]
    pub unsafe fn pick(op: &'static str, uses: &[Use]) -> Result<Self> {
        let written = uses.iter().filter(|it| it.access == Access::Write);
        // SAFETY: the allocations are alive.
        let Some(record) = written.chain(uses).find_map(|it| unsafe { it.handle.record() }) else {
            return Err(CudaError::NoGpu { op }.into());
        };
        // SAFETY: the caller's promise.
        Ok(Self { gpu: record.gpu(), stream: unsafe { record.stream().or_scoped() } })
    }

    /// As one step: locks the records of `uses`, queues the waits that they need, calls `enqueue`
    /// with the context bound, and notes the work in the records. Memory of another GPU is an
    /// error. Work on one stream allocates nothing and records no event.
    ///
    /// `enqueue` should not wait for the GPU, and must not submit: the locks are held. It queues on
    /// the stream that it is given, which during a capture is not `self.stream`. A library that may
    /// allocate or wait is called in [`Relaxed`](crate::driver::Relaxed) mode.
    ///
    /// # Safety
    ///
    /// The allocations are alive.
    #[inline]
    pub unsafe fn submit<R>(
        self,
        op: &'static str,
        uses: &[Use],
        enqueue: impl FnOnce(RawStream) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the allocations are alive.
        for record in uses.iter().filter_map(|it| unsafe { it.handle.record() }) {
            self.gpu.expect_ordinal(op, record.gpu().ordinal())?;
        }
        // SAFETY: the allocations are alive.
        unsafe { self.submit_across(op, uses, enqueue) }
    }

    /// As [`Self::submit`], for a copy, which may touch the memory of several GPUs.
    ///
    /// # Safety
    ///
    /// The allocations are alive.
    #[inline]
    pub unsafe fn submit_across<R>(
        self,
        op: &'static str,
        uses: &[Use],
        enqueue: impl FnOnce(RawStream) -> Result<R>,
    ) -> Result<R> {
        if Capture::is_active() {
            // SAFETY: a capture is active, and the allocations are alive.
            return unsafe { Capture::submit(op, self.stream, uses, enqueue) };
        }
        let _bound = self.stream.context().bind_to_queue().during(op)?;
        let mut held = SmallVec::new();
        // SAFETY: the allocations are alive.
        unsafe { self.admit(op, uses, &mut held) }?;
        enqueue(self.stream.raw())
    }

    /// Locks the records in address order, and queues the waits that their uses need.
    ///
    /// # Safety
    ///
    /// The allocations outlive `held`.
    unsafe fn admit(
        self,
        op: &'static str,
        uses: &[Use],
        held: &mut SmallVec<[Held<'a>; INLINE_USES]>,
    ) -> Result<()> {
        let mut sorted = SmallVec::<[Use; INLINE_USES]>::from_slice(uses);
        sorted.sort_unstable_by_key(|it| (it.handle, Reverse(it.access)));
        sorted.dedup_by_key(|it| it.handle);
        let mut is_doubted = false;
        for &Use { handle, access } in &sorted {
            // SAFETY: the allocation is alive.
            let Some(record) = (unsafe { handle.record() }) else { continue };
            let history = lock(&record.history);
            history.users.admit(self.stream, access).during(op)?;
            is_doubted |= !history.doubts.is_empty();
            held.push(Held { history, stream: self.stream, access });
        }
        if is_doubted {
            spread_doubts(held);
        }
        Ok(())
    }

    /// New memory that belongs to this stream. With [`Contents::Unset`] it is uninitialised.
    #[inline]
    pub fn allocate(
        self,
        op: &'static str,
        kind: MemoryKind,
        layout: Layout,
        contents: Contents,
    ) -> Result<Allocation> {
        let (zeroed, captured) = (contents == Contents::Zeroed, Capture::is_active());
        let allocation = match captured {
            true => Capture::allocate(op, self, kind, layout),
            false => Allocation::new(op, self.gpu, self.stream, kind, layout),
        }?;
        let (address, bytes) = (allocation.address().as_ptr(), layout.size());
        // Captured work runs later or never, so what it would write must not show before then.
        if bytes == 0 || !(zeroed || captured) {
            return Ok(allocation);
        }
        if kind == MemoryKind::Device {
            self.clear(op, &allocation, bytes)?;
        } else {
            // SAFETY: new pinned or mapped memory is the host's to write at once.
            unsafe { address.write_bytes(0, bytes) };
        }
        if zeroed && captured {
            // SAFETY: the allocation is alive and has these bytes, and `submit` binds the context.
            unsafe {
                let zero = |stream| memory::zero(address, bytes, stream).during(op);
                self.submit(op, &[Use::write(allocation.handle())], zero)?;
            }
        }
        Ok(allocation)
    }

    /// Zeroes the first bytes of new device memory on this stream, even during a capture.
    fn clear(self, op: &'static str, allocation: &Allocation, bytes: usize) -> Result<()> {
        let _bound = self.stream.context().bind_to_queue().during(op)?;
        let mut held = SmallVec::new();
        // A capture may hand out a dropped temporary's memory, which another stream still uses.
        // SAFETY: the allocation outlives `held`, and has these bytes. The stream has waited for its
        // other users, and its context is bound.
        unsafe {
            self.admit(op, &[Use::write(allocation.handle())], &mut held)?;
            memory::zero(allocation.address().as_ptr(), bytes, self.stream.raw()).during(op)
        }
    }

    /// Device memory for a zeroed `T`, which no capture takes for a temporary and no replay clears.
    pub fn lasting<T>(self, op: &'static str) -> Result<Allocation> {
        let allocation =
            Allocation::new(op, self.gpu, self.stream, MemoryKind::Device, Layout::new::<T>())?;
        self.clear(op, &allocation, size_of::<T>()).map(|()| allocation)
    }

    /// Uninitialised device memory, aligned to 256 bytes, for the kernels of one operation. List
    /// its handle in their uses; it can be dropped as soon as they are queued.
    pub fn scratch(self, op: &'static str, bytes: usize) -> Result<Allocation> {
        let layout = Layout::from_size_align(bytes, crate::alloc::ALIGN);
        let layout = layout.map_err(|_| Error::OutOfMemory { op, memory: "device", bytes })?;
        self.allocate(op, MemoryKind::Device, layout, Contents::Unset)
    }
}

/// What an operation writes depends on all that it reads.
#[cold]
fn spread_doubts(held: &mut [Held<'_>]) {
    let mut all = Doubts::default();
    held.iter_mut().for_each(|it| all.add_all(it.history.doubts.open()));
    for written in held.iter_mut().filter(|it| it.access == Access::Write) {
        written.history.doubts.add_all(&all);
    }
}

/// A locked record. It notes the use on drop, because work that failed may be partly queued.
struct Held<'a> {
    history: MutexGuard<'a, History>,
    stream: &'a Stream,
    access: Access,
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.history.users.note(self.stream, self.access);
    }
}
