//! Owned driver streams and events.

use std::ptr::null_mut;

use super::sys::{CUevent, CUstream};
use super::{Bound, Context, DriverError, DriverResult, Relaxed, calls};

/// The driver's name for a stream.
pub(crate) type RawStream = CUstream;

const STREAM_NON_BLOCKING: u32 = 1;
/// The last of the numbers that stand for a default stream.
const STREAM_PER_THREAD: usize = 2;
const EVENT_DISABLE_TIMING: u32 = 2;

calls! {
    fn cuStreamCreate(stream: *mut CUstream, flags: u32);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuStreamIsCapturing(stream: CUstream, status: *mut u32);
    fn cuStreamQuery(stream: CUstream);
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32);
    fn cuEventCreate(event: *mut CUevent, flags: u32);
    fn cuEventDestroy_v2(event: CUevent);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventQuery(event: CUevent);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
}

#[cfg(feature = "nccl")]
calls! {
    fn cuStreamWriteValue64_v2(stream: CUstream, address: *mut u64, value: u64, flags: u32);
}

fn is_ready(query: DriverResult) -> DriverResult<bool> {
    match query {
        Err(error) if error.code == DriverError::NOT_READY => Ok(false),
        other => other.map(|()| true),
    }
}

/// A live stream and its context.
pub(crate) struct StreamHandle {
    raw: CUstream,
    owned: bool,
    context: Context,
}

// SAFETY: any number of threads may use a stream at once.
unsafe impl Send for StreamHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for StreamHandle {}

impl StreamHandle {
    /// A stream that does not synchronise with the legacy stream.
    pub fn new(context: &Context) -> DriverResult<Self> {
        let (_bound, mut raw) = (context.bind()?, null_mut());
        // SAFETY: a context is current, and the stream is written to a local.
        unsafe { cuStreamCreate(&mut raw, STREAM_NON_BLOCKING) }?;
        Ok(Self { raw, owned: true, context: context.clone() })
    }

    /// # Safety
    ///
    /// `raw` is a stream of `context` that outlives the result.
    pub unsafe fn borrowed(context: &Context, raw: RawStream) -> Self {
        Self { raw, owned: false, context: context.clone() }
    }

    #[inline]
    pub fn raw(&self) -> RawStream {
        self.raw
    }

    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The pool's calls need a context only to tell which default stream is meant.
    #[inline]
    pub fn bind_for_pool(&self) -> DriverResult<(Relaxed, Option<Bound<'_>>)> {
        let is_default = self.raw.addr() <= STREAM_PER_THREAD;
        let bound = is_default.then(|| self.context.bind_to_queue()).transpose()?;
        Ok((Relaxed::enter(), bound))
    }

    pub fn synchronize(&self) -> DriverResult {
        let _bound = self.context.bind()?;
        // SAFETY: the stream is alive.
        unsafe { cuStreamSynchronize(self.raw) }
    }

    pub fn is_capturing(&self) -> DriverResult<bool> {
        let (_bound, mut status) = (self.context.bind()?, 0);
        // SAFETY: the stream is alive, and the status is written to a local.
        unsafe { cuStreamIsCapturing(self.raw, &mut status) }?;
        Ok(status != 0)
    }

    pub fn is_idle(&self) -> DriverResult<bool> {
        // The query would end a capture by the stream's owner.
        if !self.owned && self.is_capturing()? {
            return Ok(false);
        }
        let _bound = self.context.bind()?;
        // SAFETY: the stream is alive.
        is_ready(unsafe { cuStreamQuery(self.raw) })
    }

    /// Makes later work wait for what `event` last recorded, which may be on another device.
    pub fn wait(&self, event: &EventHandle) -> DriverResult {
        let _bound = self.context.bind_to_queue()?;
        // SAFETY: the stream and the event are alive.
        unsafe { cuStreamWaitEvent(self.raw, event.raw, 0) }
    }

    /// Queues a store, which shows only after all that earlier work has written.
    ///
    /// # Safety
    ///
    /// The context is current. Until the store is done, `word` is mapped memory that the host uses
    /// only as an atomic.
    #[cfg(feature = "nccl")]
    #[inline]
    pub unsafe fn store(&self, word: *mut u64, value: u64) -> DriverResult {
        // SAFETY: the stream is alive, and the rest is the caller's promise.
        unsafe { cuStreamWriteValue64_v2(self.raw, word, value, 0) }
    }
}

impl Drop for StreamHandle {
    fn drop(&mut self) {
        if self.owned {
            let _bound = self.context.bind();
            // SAFETY: the stream is ours and is not used again. Its queued work still runs.
            let _ = unsafe { cuStreamDestroy_v2(self.raw) };
        }
    }
}

/// A live event and its context.
pub(crate) struct EventHandle {
    raw: CUevent,
    context: Context,
}

// SAFETY: any number of threads may use an event at once.
unsafe impl Send for EventHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for EventHandle {}

impl EventHandle {
    pub fn new(context: &Context, timed: bool) -> DriverResult<Self> {
        let (_bound, mut raw) = (context.bind()?, null_mut());
        // SAFETY: a context is current, and the event is written to a local.
        unsafe { cuEventCreate(&mut raw, if timed { 0 } else { EVENT_DISABLE_TIMING }) }?;
        Ok(Self { raw, context: context.clone() })
    }

    /// Marks the work that `stream` holds now.
    pub fn record(&self, stream: &StreamHandle) -> DriverResult {
        let _bound = self.context.bind_to_queue()?;
        // SAFETY: both are alive, and the driver refuses a stream of another context.
        unsafe { cuEventRecord(self.raw, stream.raw) }
    }

    pub fn synchronize(&self) -> DriverResult {
        let _bound = self.context.bind()?;
        // SAFETY: the event is alive.
        unsafe { cuEventSynchronize(self.raw) }
    }

    pub fn is_done(&self) -> DriverResult<bool> {
        let _bound = self.context.bind()?;
        // SAFETY: the event is alive.
        is_ready(unsafe { cuEventQuery(self.raw) })
    }

    pub fn milliseconds_since(&self, start: &Self) -> DriverResult<f32> {
        let (_bound, mut elapsed) = (self.context.bind()?, 0.0);
        // SAFETY: the events are alive, and the time is written to a local.
        unsafe { cuEventElapsedTime(&mut elapsed, start.raw, self.raw) }?;
        Ok(elapsed)
    }
}

impl Drop for EventHandle {
    fn drop(&mut self) {
        let _bound = self.context.bind();
        // SAFETY: the event is ours and is not used again. Waits that are queued on it still hold.
        let _ = unsafe { cuEventDestroy_v2(self.raw) };
    }
}
