//! Where a tensor lives, and views of its memory for the host, the device and other libraries.

use tenspan::backend::Region;
use tenspan::{IntoView, IntoViewMut, Place, Result, Span, View, ViewMut};

use super::{DeviceView, DeviceViewMut, Transfer, with_handle};
use crate::error::CudaError;
use crate::storage::{Capture, Gpu, GpuMemory, Handle, Mapped, PageLocked, Queue, Record, Use};
use crate::stream::{Access, Stream};

/// A tensor or view in device, pinned or mapped memory.
///
/// These calls fail only for a [`Buffer`](crate::Buffer) that was made with no GPU.
pub trait OnGpu: Transfer<Memory: GpuMemory> {
    /// A handle that makes tensors with the stream and the allocators of this one.
    fn gpu(&self) -> Result<Gpu> {
        let record = record("gpu", self)?;
        match record.stream() == record.gpu().stream() {
            true => Ok(record.gpu().clone()),
            false => record.gpu().with_stream(record.stream()),
        }
    }

    /// The stream on which operations that write this tensor run, outside a scope.
    fn stream(&self) -> Result<&Stream> {
        record("stream", self).map(Record::stream)
    }

    /// The kind of memory, the GPU and the kind of allocator.
    fn place(&self) -> Result<Place> {
        record("place", self).map(Record::place)
    }
}

impl<X: Transfer<Memory: GpuMemory> + ?Sized> OnGpu for X {}

fn record<'a>(op: &'static str, tensor: &'a (impl OnGpu + ?Sized)) -> Result<&'a Record> {
    // SAFETY: the borrow keeps the allocation alive.
    Ok(unsafe { tensor.elements().handle.record() }.ok_or(CudaError::NoGpu { op })?)
}

/// Other ways to read a view, or a reference to a tensor.
pub trait ViewExt<'a>: IntoView<'a> {
    /// Waits for the queued work that writes this pinned or mapped memory, and views it as host
    /// memory. The view keeps the borrow, so no new work can write it meanwhile.
    #[inline]
    fn host(self) -> Result<View<'a, Self::Element, Self::Shape, Self::Layout>>
    where
        Self::Memory: PageLocked,
    {
        // SAFETY: the region is borrowed for `'a`, and the host may now read it.
        unsafe { Ok(Span::from_region(for_host("host", self.into_view().region(), Access::Read)?)) }
    }

    /// Views mapped memory as an operand of expressions and kernels on the GPU.
    #[inline]
    fn device(self) -> DeviceView<'a, Self::Element, Self::Shape, Self::Layout>
    where
        Self: IntoView<'a, Memory = Mapped>,
    {
        // SAFETY: mapped memory has the same address on the GPU, and is tracked in the same way.
        unsafe { Span::from_region(self.into_view().region()) }
    }

    /// Lets other code read the tensor in work that `enqueue` puts on `stream`.
    ///
    /// That work starts after the tensor's writers, and later writers and the free wait for it.
    /// `enqueue` gets the address of the first element.
    fn lend<R>(self, stream: &Stream, enqueue: impl FnOnce(*const Self::Element) -> R) -> Result<R>
    where
        Self::Memory: GpuMemory,
    {
        let view = self.into_view();
        // SAFETY: the view keeps the allocation alive.
        unsafe { lend("lend", Use::read(view.region().handle), stream, || enqueue(view.as_ptr())) }
    }
}

// With `Copy`, a call on something mutable borrows it as shared, and does not consume it.
impl<'a, V: IntoView<'a> + Copy> ViewExt<'a> for V {}

/// Other ways to write a mutable view, or a mutable reference to a tensor.
pub trait ViewMutExt<'a>: IntoViewMut<'a> {
    /// As [`host`](ViewExt::host), and also waits for the work that reads the memory.
    #[inline]
    fn host_mut(self) -> Result<ViewMut<'a, Self::Element, Self::Shape, Self::Layout>>
    where
        Self::Memory: PageLocked,
    {
        let region = self.into_view_mut().region();
        // SAFETY: the region is borrowed exclusively for `'a`, and no queued work uses it now.
        unsafe { Ok(Span::from_region(for_host("host_mut", region, Access::Write)?)) }
    }

    /// Views mapped memory as a destination of expressions and kernels on the GPU.
    #[inline]
    fn device_mut(self) -> DeviceViewMut<'a, Self::Element, Self::Shape, Self::Layout>
    where
        Self: IntoView<'a, Memory = Mapped>,
    {
        // SAFETY: mapped memory has the same address on the GPU, and is tracked in the same way.
        unsafe { Span::from_region(self.into_view_mut().region()) }
    }

    /// As [`lend`](ViewExt::lend), for work that writes the tensor.
    fn lend_mut<R>(
        self,
        stream: &Stream,
        enqueue: impl FnOnce(*mut Self::Element) -> R,
    ) -> Result<R>
    where
        Self::Memory: GpuMemory,
    {
        let mut view = self.into_view_mut();
        let usage = Use::write(view.region().handle);
        // SAFETY: the view keeps the allocation alive.
        unsafe { lend("lend_mut", usage, stream, || enqueue(view.as_mut_ptr())) }
    }
}

impl<'a, V: IntoViewMut<'a>> ViewMutExt<'a> for V {}

/// Waits until the host may use a region of page-locked memory.
///
/// # Safety
///
/// The allocation is alive.
#[inline]
pub(super) unsafe fn for_host(
    op: &'static str,
    region: Region<Handle>,
    access: Access,
) -> Result<Region<()>> {
    // SAFETY: the allocation is alive.
    unsafe { region.handle.record() }.map_or(Ok(()), |record| record.wait(op, access))?;
    Ok(with_handle(&region, ()))
}

/// Tracks the work that `enqueue` puts on `stream`. No lock is held while it runs.
///
/// # Safety
///
/// The allocation is alive.
pub(crate) unsafe fn lend<R>(
    op: &'static str,
    usage: Use,
    stream: &Stream,
    enqueue: impl FnOnce() -> R,
) -> Result<R> {
    /// Notes the work after it was queued, on unwinding too.
    struct Note<F: Fn() -> Result<()>>(F, Stream);
    impl<F: Fn() -> Result<()>> Drop for Note<F> {
        fn drop(&mut self) {
            // Work that cannot be noted has to be over.
            let _ = self.0().or_else(|_| self.1.synchronize());
        }
    }
    Capture::forbid(op)?;
    // SAFETY: the allocation is alive.
    let Some(record) = (unsafe { usage.handle.record() }) else { return Ok(enqueue()) };
    record.gpu().expect_ordinal(op, stream.ordinal())?;
    record.confirm(op)?;
    // SAFETY: the allocation is alive.
    let order = || unsafe { Queue { gpu: record.gpu(), stream }.submit(op, &[usage], |_| Ok(())) };
    order()?;
    let _note = Note(order, stream.clone());
    Ok(enqueue())
}
