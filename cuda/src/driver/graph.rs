//! Stream capture and executable graphs.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::RwLockReadGuard;

use super::sys::{CU_STREAM_CAPTURE_MODE_RELAXED, CUgraph, CUgraphExec};
use super::{Context, DriverResult, RawStream, StreamHandle, calls};

calls! {
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);
    fn cuStreamBeginCapture_v2(stream: RawStream, mode: u32);
    fn cuStreamEndCapture(stream: RawStream, graph: *mut CUgraph);
    fn cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64);
    fn cuGraphDestroy(graph: CUgraph);
    fn cuGraphLaunch(executable: CUgraphExec, stream: RawStream);
    fn cuGraphExecDestroy(executable: CUgraphExec);
}

/// Keeps this thread's calls from ending another library's capture, until it is dropped.
///
/// In the driver's default mode, a capture on any stream of the process makes every allocation,
/// free, wait and query fail, and is itself ended by them.
#[must_use]
pub(crate) struct Relaxed {
    earlier_mode: u32,
    // The pointer keeps the guard on its thread.
    thread: PhantomData<*const ()>,
}

impl Relaxed {
    #[inline]
    pub fn enter() -> Self {
        let mut mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the mode is a local. Whatever makes this fail, the next call reports.
        let _ = unsafe { cuThreadExchangeStreamCaptureMode(&mut mode) };
        Self { earlier_mode: mode, thread: PhantomData }
    }
}

impl Drop for Relaxed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the mode is a valid one: the driver's, or the relaxed one if it gave none.
        let _ = unsafe { cuThreadExchangeStreamCaptureMode(&mut self.earlier_mode) };
    }
}

/// A stream whose work is recorded, and not run. Dropping this discards the work.
pub(crate) struct Recording<'a> {
    stream: &'a StreamHandle,
    /// Held until the capture ends.
    guard: Option<RwLockReadGuard<'a, ()>>,
}

impl<'a> Recording<'a> {
    pub fn begin(stream: &'a StreamHandle) -> DriverResult<Self> {
        let (guard, _bound) = (stream.context().capturing(), stream.context().bind()?);
        // This mode lets any thread allocate and load modules while the capture lasts.
        // SAFETY: the stream is alive.
        unsafe { cuStreamBeginCapture_v2(stream.raw(), CU_STREAM_CAPTURE_MODE_RELAXED) }?;
        Ok(Self { stream, guard: Some(guard) })
    }

    pub fn finish(mut self) -> DriverResult<GraphHandle> {
        let (context, mut raw) = (self.stream.context(), null_mut());
        // SAFETY: the graph is alive during the call, and the result is written to a local.
        self.end(|graph| unsafe { cuGraphInstantiateWithFlags(&mut raw, graph, 0) })?;
        Ok(GraphHandle { raw, context: context.clone() })
    }

    fn end(&mut self, inspect: impl FnOnce(CUgraph) -> DriverResult) -> DriverResult {
        let Some(_guard) = self.guard.take() else { return Ok(()) };
        let (_bound, mut graph) = (self.stream.context().bind()?, null_mut());
        // SAFETY: the stream is alive, and the graph is written to a local.
        unsafe { cuStreamEndCapture(self.stream.raw(), &mut graph) }?;
        let inspected = inspect(graph);
        // SAFETY: the graph is ours, and an executable made from it does not need it.
        let _ = unsafe { cuGraphDestroy(graph) };
        inspected
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        let _ = self.end(|_| Ok(()));
    }
}

/// An executable graph and its context.
pub(crate) struct GraphHandle {
    raw: CUgraphExec,
    context: Context,
}

// SAFETY: any thread may use a graph, one at a time.
unsafe impl Send for GraphHandle {}
// SAFETY: every use takes `&mut self`.
unsafe impl Sync for GraphHandle {}

impl GraphHandle {
    /// Queues the recorded work.
    ///
    /// # Safety
    ///
    /// The graph's context is current, the stream is alive, and the recorded work is sound at this
    /// point of the stream.
    #[inline]
    pub unsafe fn launch(&mut self, stream: RawStream) -> DriverResult {
        // SAFETY: the caller's promise.
        unsafe { cuGraphLaunch(self.raw, stream) }
    }
}

impl Drop for GraphHandle {
    fn drop(&mut self) {
        let _bound = self.context.bind();
        // SAFETY: the graph is ours. The driver lets a launch that is under way finish.
        let _ = unsafe { cuGraphExecDestroy(self.raw) };
    }
}
