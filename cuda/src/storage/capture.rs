//! Diverts a thread's work into a graph.
//!
//! Only [`Queue::submit`](super::Queue::submit) is diverted. Memory is still allocated and freed on
//! ordinary streams, so no record ever names the stream that is being captured.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tenspan::Result;

use super::{Record, Use};
use crate::driver::RawStream;
use crate::error::{CudaError, During};
use crate::stream::Stream;

thread_local! {
    static CURRENT: Cell<*const Capture> = const { Cell::new(std::ptr::null()) };
}

/// The allocations that captured work touches. Each is listed once, and is kept from being freed.
#[derive(Default)]
pub(crate) struct Touched {
    uses: Vec<Use>,
    records: Vec<Arc<Record>>,
}

impl Touched {
    /// What each replay has to be submitted with.
    #[inline]
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// # Safety
    ///
    /// The allocation is alive.
    unsafe fn add(&mut self, new: Use) {
        if let Some(known) = self.uses.iter_mut().find(|it| it.handle == new.handle) {
            known.access = known.access.max(new.access);
        // SAFETY: the allocation is alive.
        } else if let Some(record) = unsafe { new.handle.retain() } {
            self.uses.push(new);
            self.records.push(record);
        }
    }
}

/// A capture under way on this thread.
pub(crate) struct Capture {
    stream: Stream,
    touched: RefCell<Touched>,
}

impl Capture {
    /// Runs `work`, and sends all that it submits on this thread to `stream`, with no waits.
    ///
    /// The caller begins and ends the driver's capture, in relaxed mode, on a stream that no tensor
    /// belongs to. Meanwhile an operation that waits for a result is an error.
    pub fn run<R>(stream: &Stream, work: impl FnOnce() -> R) -> (R, Touched) {
        struct Restore(*const Capture);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let capture = Self { stream: stream.clone(), touched: RefCell::default() };
        let restore = Restore(CURRENT.replace(&capture));
        let result = work();
        drop(restore);
        (result, capture.touched.into_inner())
    }

    #[inline]
    pub fn is_active() -> bool {
        !CURRENT.get().is_null()
    }

    /// Fails if this thread is capturing. For operations that a graph cannot replay.
    #[inline]
    pub fn forbid(op: &'static str) -> Result<()> {
        if Self::is_active() { Err(CudaError::Capturing { op }.into()) } else { Ok(()) }
    }

    /// # Safety
    ///
    /// A capture is active, and the allocations are alive.
    #[cold]
    pub(super) unsafe fn submit<R>(
        op: &'static str,
        ordinal: u32,
        uses: &[Use],
        enqueue: impl FnOnce(RawStream) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: `run`, further up this thread's stack, owns the capture.
        let Self { stream, touched } = unsafe { &*CURRENT.get() };
        if ordinal != stream.ordinal() {
            return Err(CudaError::MixedGpus { op, left: stream.ordinal(), right: ordinal }.into());
        }
        // SAFETY: the allocations are alive.
        uses.iter().for_each(|&new| unsafe { touched.borrow_mut().add(new) });
        let _bound = stream.context().bind().during(op)?;
        enqueue(stream.raw())
    }
}
