//! Device tensors through DLPack. Needs the feature `dlpack`.
//!
//! Tensors of any memory go out through [`tenspan::dlpack::Export`]. To take one in, give its
//! producer [`gpu.stream().as_raw()`](crate::Stream::as_raw) as the stream, and call [`import`].

use std::ptr::without_provenance_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tenspan::backend::{Held, Region};
use tenspan::dlpack::{Exportable, Managed};
use tenspan::dynamic::{DynShared, DynTensor};
use tenspan::{MemoryKind, Result};

use crate::driver::{EventHandle, StreamHandle};
use crate::error::During;
use crate::storage::{Allocation, Capture, Handle, Queue, Record, Use};
use crate::stream::Access;
use crate::{Device, Gpu, GpuMemory, Mapped, Pinned};

const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const CUDA_MANAGED: i32 = 13;

/// Takes a tensor in the memory of `gpu` for reading. Nothing is copied.
///
/// Dropping the last handle waits for the work queued on the tensor, and then calls the producer's
/// deleter. On failure that is called at once.
///
/// # Errors
///
/// As for [`tenspan::dlpack::import`], and if the driver says that the memory is not this GPU's, or
/// that the elements leave their allocation.
///
/// # Safety
///
/// The producer has put its work before the end of the stream of `gpu` (in a scope, of that stream).
/// No code but another import writes the elements while the result lives.
pub unsafe fn import(gpu: &Gpu, managed: Managed) -> Result<DynShared<Device>> {
    let op = "dlpack::import";
    // SAFETY: the caller's promise. The allocation keeps the memory and the region's handle valid.
    unsafe {
        let (region, tracked) = track(op, gpu, managed, false)?;
        DynShared::from_foreign(op, region, Box::new(tracked), false)
    }
}

/// Takes a tensor in the memory of `gpu` for reading and writing.
///
/// # Errors
///
/// As for [`import`] and [`tenspan::dlpack::import_mut`].
///
/// # Safety
///
/// As for [`import`], and no code but another import reads the elements either. The producer of a
/// legacy struct, which has no flag, allows writing.
pub unsafe fn import_mut(gpu: &Gpu, managed: Managed) -> Result<DynTensor<Device>> {
    // SAFETY: the caller's promise. The region was checked for writing.
    unsafe {
        let (region, tracked) = track("dlpack::import_mut", gpu, managed, true)?;
        Ok(DynTensor::from_parts(region, tracked))
    }
}

/// # Safety
///
/// As for [`import`].
unsafe fn track(
    op: &'static str,
    gpu: &Gpu,
    managed: Managed,
    writable: bool,
) -> Result<(Region<Handle>, Allocation)> {
    Capture::forbid(op)?;
    let (region, owner) = managed.claim(op, &[CUDA, CUDA_MANAGED], writable)?;
    // SAFETY: `owner` keeps the memory valid, and the caller has ordered the producer's work.
    unsafe {
        crate::tensor::import(op, gpu, MemoryKind::Device, &region, writable, Box::new(owner))
    }
}

struct Exported<M: GpuMemory> {
    /// `None` only during the drop.
    tensor: Option<DynShared<M>>,
    access: Access,
    was_handed_over: AtomicBool,
}

impl<M: GpuMemory> Exported<M> {
    fn record(&self) -> Option<(Handle, &Record)> {
        let handle = self.tensor.as_ref()?.region().handle;
        // SAFETY: the tensor keeps its allocation alive.
        Some((handle, unsafe { handle.record() }?))
    }
}

impl<M: GpuMemory> Held for Exported<M> {
    fn device(&self) -> (i32, i32) {
        match M::KIND {
            MemoryKind::Device => (CUDA, self.record().map_or(0, |it| it.1.gpu().ordinal() as i32)),
            _ => (CUDA_HOST, 0),
        }
    }

    unsafe fn hand_over(&self, op: &'static str, stream: Option<isize>) -> Result<()> {
        Capture::forbid(op)?;
        let Some((handle, record)) = self.record() else { return Ok(()) };
        record.confirm(op)?;
        self.was_handed_over.store(true, Relaxed);
        let theirs = match stream {
            _ if M::KIND != MemoryKind::Device => return record.wait(op, self.access),
            Some(-1) => return Ok(()),
            raw => without_provenance_mut(raw.unwrap_or(1) as usize),
        };
        // The consumer may destroy its stream at any time, so the record must not come to name it.
        // The tensor's own stream gathers the work, and one event passes that on.
        let (queue, context) =
            (Queue { gpu: record.gpu(), stream: record.stream() }, record.gpu().context());
        let event = EventHandle::new(context, false).during(op)?;
        // SAFETY: the tensor keeps its allocation alive, and the caller vouches for the stream.
        unsafe {
            queue.submit(op, &[Use { handle, access: self.access }], |_| Ok(()))?;
            event.record(queue.stream.handle()).during(op)?;
            StreamHandle::borrowed(context, theirs).wait(&event).during(op)
        }
    }
}

impl<M: GpuMemory> Drop for Exported<M> {
    fn drop(&mut self) {
        // A consumer calls the deleter with its work still queued, on streams that it never named.
        let gpu = self.record().map(|it| it.1.gpu()).filter(|_| self.was_handed_over.load(Relaxed));
        if let Some(Err(error)) = gpu.map(|gpu| gpu.context().drain())
            && !error.is_sticky()
        {
            // That work may still run, so the memory must never be reused.
            std::mem::forget(self.tensor.take());
        }
    }
}

macro_rules! exportable {
    ($($memory:ty),*) => {$(
        impl Exportable for $memory {
            fn hold(tensor: DynShared<Self>, writable: bool) -> Box<dyn Held> {
                let access = if writable { Access::Write } else { Access::Read };
                Box::new(Exported { tensor: Some(tensor), access, was_handed_over: false.into() })
            }
        }
    )*};
}

exportable!(Device, Pinned, Mapped);
