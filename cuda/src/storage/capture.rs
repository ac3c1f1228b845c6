//! Diverts a thread's work into a graph.
//!
//! Only [`Queue::submit`](super::Queue::submit) is diverted. Memory is still allocated and freed on
//! ordinary streams, so no record ever names the stream that is being captured.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use tenspan::Result;

use super::{Handle, Record, Use};
use crate::driver::RawStream;
use crate::error::{CudaError, During};
use crate::stream::{CAPTURING, Stream, forbid_capture};

thread_local! {
    static CURRENT: Cell<*const Capture> = const { Cell::new(std::ptr::null()) };
}

/// The allocations that captured work touches. Each is listed once, and is kept from being freed.
#[derive(Default)]
pub(crate) struct Touched {
    uses: Vec<Use>,
    /// With the position of its use.
    records: HashMap<Handle, (usize, Arc<Record>)>,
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
        if let Some(&(at, _)) = self.records.get(&new.handle) {
            self.uses[at].access = self.uses[at].access.max(new.access);
        // SAFETY: the allocation is alive.
        } else if let Some(record) = unsafe { new.handle.retain() } {
            self.records.insert(new.handle, (self.uses.len(), record));
            self.uses.push(new);
        }
    }
}

/// A capture under way on this thread.
pub(crate) struct Capture {
    stream: Stream,
    home: Stream,
    touched: RefCell<Touched>,
}

impl Capture {
    /// Runs `work`, and sends all that it submits on this thread to `stream`, with no waits.
    ///
    /// The caller begins and ends the driver's capture, in relaxed mode, on a stream that no tensor
    /// belongs to. Meanwhile an operation that waits for a result is an error. `work` runs in
    /// the scope of `home`, to which new tensors then belong, and may not leave it.
    pub fn run<R>(stream: &Stream, home: &Stream, work: impl FnOnce() -> R) -> (R, Touched) {
        struct Restore(*const Capture);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
                CAPTURING.set(!self.0.is_null());
            }
        }
        let capture =
            Self { stream: stream.clone(), home: home.clone(), touched: RefCell::default() };
        let restore = Restore(CURRENT.replace(&capture));
        CAPTURING.set(true);
        let result = home.scope(work);
        drop(restore);
        (result, capture.touched.into_inner())
    }

    #[inline]
    pub fn is_active() -> bool {
        CAPTURING.get()
    }

    /// Fails if this thread is capturing. For operations that a graph cannot replay.
    #[inline]
    pub fn forbid(op: &'static str) -> Result<()> {
        forbid_capture(op)
    }

    /// # Safety
    ///
    /// A capture is active, and the allocations are alive.
    #[cold]
    pub(super) unsafe fn submit<R>(
        op: &'static str,
        chosen: &Stream,
        uses: &[Use],
        enqueue: impl FnOnce(RawStream) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: `run`, further up this thread's stack, owns the capture.
        let Self { stream, home, touched } = unsafe { &*CURRENT.get() };
        match (home.ordinal(), chosen.ordinal()) {
            _ if chosen == home => {}
            (left, right) if left == right => return Err(CudaError::OtherStream { op }.into()),
            (left, right) => return Err(CudaError::MixedGpus { op, left, right }.into()),
        }
        // SAFETY: the allocations are alive.
        uses.iter().for_each(|&new| unsafe { touched.borrow_mut().add(new) });
        let _bound = stream.context().bind().during(op)?;
        enqueue(stream.raw())
    }
}
