//! Typed views of the device buffers of other crates, and work on their streams.
//!
//! Those crates appear only in `impl` blocks, so a later version of one can be added beside this.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use tenspan::backend::{Geometry, Region, packed_size};
use tenspan::{Element, Error, MemoryKind, Rejected, Result, Shape, Span, Tensor};

use crate::driver::{EventHandle, StreamHandle};
use crate::error::{CudaError, During};
use crate::storage::{Allocation, Capture, Gpu, Handle, Queue};
use crate::stream::{Access, Stream};
use crate::tensor::{DeviceTensor, DeviceView, DeviceViewMut, import};

pub(super) mod sealed {
    use super::*;

    /// Initialised elements in the primary context. All work on them is before the end of `stream`.
    pub struct Located {
        pub address: u64,
        pub len: usize,
        pub stream: *mut c_void,
    }

    pub trait Read<T> {
        fn locate(&self, op: &'static str, gpu: &Gpu) -> Result<Located>;
    }

    pub trait Write<T> {
        fn locate_mut(&mut self, op: &'static str, gpu: &Gpu) -> Result<Located>;
    }

    pub trait Wrap {
        /// A stream of the primary context that lives as long as `self`, on any thread.
        fn raw(&self, op: &'static str, gpu: &Gpu) -> Result<*mut c_void>;
    }
}

/// Device memory of another crate: cust's `DeviceBuffer`, or cudarc's `CudaSlice` and its views.
#[diagnostic::on_unimplemented(
    note = "the features `cust-0_3` and `cudarc-0_19` add those buffers"
)]
pub trait ForeignBuffer<T>: sealed::Read<T> {}

/// A [`ForeignBuffer`] that can be written.
pub trait ForeignBufferMut<T>: ForeignBuffer<T> + sealed::Write<T> {}

/// A stream of another crate: cust's `Stream`, or cudarc's `CudaStream`.
pub trait ForeignStream: sealed::Wrap + Send + Sync + 'static {}

impl Gpu {
    /// Calls `work` with a row-major view of another crate's buffer. Nothing is copied.
    ///
    /// What `work` queues runs after the buffer's earlier work, and has finished when this call
    /// returns or unwinds. To stay asynchronous, [`adopt_buffer`](Self::adopt_buffer) it.
    ///
    /// # Errors
    ///
    /// If the buffer has another number of elements than the shape, or is of another GPU or context.
    /// Also while a graph is captured, by this thread or on the buffer's stream.
    pub fn with_buffer<T: Element, S: Shape, R>(
        &self,
        buffer: &impl ForeignBuffer<T>,
        shape: S,
        work: impl FnOnce(DeviceView<'_, T, S>) -> Result<R>,
    ) -> Result<R> {
        let op = "with_buffer";
        Capture::forbid(op)?;
        // SAFETY: the borrow keeps the buffer alive and unwritten until `tracked` has been dropped,
        // which waits for the view's work. The region has this type and shape.
        unsafe {
            let (region, tracked) =
                self.track::<T>(op, buffer.locate(op, self)?, shape, Box::new(()))?;
            finish(op, work(Span::from_region(region)), &tracked)
        }
    }

    /// As [`with_buffer`](Self::with_buffer), with a mutable view.
    ///
    /// # Errors
    ///
    /// As for [`with_buffer`](Self::with_buffer).
    pub fn with_buffer_mut<T: Element, S: Shape, R>(
        &self,
        buffer: &mut impl ForeignBufferMut<T>,
        shape: S,
        work: impl FnOnce(DeviceViewMut<'_, T, S>) -> Result<R>,
    ) -> Result<R> {
        let op = "with_buffer_mut";
        Capture::forbid(op)?;
        // SAFETY: as in `with_buffer`, and the borrow is exclusive.
        unsafe {
            let (region, tracked) =
                self.track::<T>(op, buffer.locate_mut(op, self)?, shape, Box::new(()))?;
            finish(op, work(Span::from_region(region)), &tracked)
        }
    }

    /// Makes another crate's buffer a row-major tensor. Nothing is copied, and the host does not
    /// wait. Dropping the tensor waits for its work, and then drops the buffer.
    ///
    /// # Errors
    ///
    /// As for [`with_buffer`](Self::with_buffer). The error holds the buffer.
    pub fn adopt_buffer<T: Element, S: Shape, B: ForeignBufferMut<T> + Send + 'static>(
        &self,
        mut buffer: B,
        shape: S,
    ) -> Result<DeviceTensor<T, S>, Rejected<B>> {
        let op = "adopt_buffer";
        let located = Capture::forbid(op).and_then(|()| buffer.locate_mut(op, self));
        // A second count, so that a failure does not drop the buffer.
        let owner = Arc::new(Mutex::new(buffer));
        // SAFETY: the allocation keeps the buffer, and once this call has succeeded nothing else
        // reaches it. The region has this type and shape.
        let tensor = located.and_then(|located| unsafe {
            let (region, tracked) = self.track::<T>(op, located, shape, Box::new(owner.clone()))?;
            Ok(Tensor::from_parts(region, tracked))
        });
        tensor.map_err(|error| {
            let owner = Arc::into_inner(owner).expect("a failed import drops its owner");
            Rejected::new(error, owner.into_inner().unwrap_or_else(PoisonError::into_inner))
        })
    }

    /// Another crate's stream as one of ours, for [`with_stream`](Self::with_stream) or
    /// [`Stream::scope`]. It is kept alive for as long as a tensor needs it.
    ///
    /// # Errors
    ///
    /// If it is of another GPU or context, or is the per-thread stream.
    ///
    /// # Safety
    ///
    /// While other code captures a graph on the stream, tenspan queues nothing on it and drops no
    /// tensor that used it. Such a graph would keep no tensor alive.
    pub unsafe fn adopt_stream(&self, stream: &Arc<impl ForeignStream>) -> Result<Stream> {
        // SAFETY: `raw` gives a stream of this GPU's primary context, which the clone keeps alive.
        // The caller rules out a capture.
        unsafe { self.stream_from_raw(stream.raw("adopt_stream", self)?, stream.clone()) }
    }

    /// Starts to track a buffer, after the work on its own stream.
    ///
    /// # Safety
    ///
    /// The buffer and its stream are alive, and the buffer stays so until `owner` is dropped.
    unsafe fn track<T: Element>(
        &self,
        op: &'static str,
        buffer: sealed::Located,
        shape: impl Shape,
        owner: Box<dyn Send>,
    ) -> Result<(Region<Handle>, Allocation)> {
        let (dtype, extents) = (T::DTYPE, shape.extents());
        let needed = packed_size(op, extents, dtype.size())? / dtype.size();
        if needed != buffer.len {
            return Err(Error::Length { op, shape: extents.into(), needed, actual: buffer.len });
        }
        let strides = Geometry::row_major(extents, dtype.size() as isize).strides;
        let region =
            Region { address: buffer.address as *mut u8, dtype, extents, strides, handle: () };
        // SAFETY: their stream is alive.
        let theirs = unsafe { StreamHandle::borrowed(self.context(), buffer.stream.cast()) };
        if theirs.is_capturing().during(op)? {
            // The event would draw our stream into their graph.
            return Err(CudaError::Capturing { op }.into());
        }
        let event = EventHandle::new(self.context(), false).during(op)?;
        event.record(&theirs).during(op)?;
        // SAFETY: our stream is used only in this call. After the wait, earlier work on the buffer
        // is before its end.
        unsafe {
            Queue::of(self).stream.handle().wait(&event).during(op)?;
            import(op, self, MemoryKind::Device, &region, true, owner)
        }
    }
}

/// Waits for the work on a lent buffer, and reports a fault in it.
fn finish<R>(op: &'static str, result: Result<R>, tracked: &Allocation) -> Result<R> {
    let waited = tracked.record().map_or(Ok(()), |record| record.wait(op, Access::Write));
    result.and_then(|value| waited.map(|()| value))
}
