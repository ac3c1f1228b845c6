//! Streams, and the scope that picks one.

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use tenspan::Result;

use super::{Doubt, Event, Fallible, Timeline, forbid_capture, lock};
use crate::driver::{Context, DriverResult, EventHandle, RawStream, StreamHandle};
use crate::error::During;

/// A queue of work on one GPU. Clones name the same queue.
///
/// An operation runs on the stream of the tensor that it writes, which is the stream that the
/// tensor was made on. [`Stream::scope`] overrides that. Either way, tenspan inserts the waits
/// between streams, so the choice changes what overlaps and never a result.
#[derive(Clone)]
pub struct Stream(Arc<Inner>);

struct Inner {
    /// The event through which other streams wait for this one.
    baton: Mutex<EventHandle>,
    handle: StreamHandle,
    /// The ticket of work that is queued now. Each host wait starts a new one.
    ticket: AtomicU64,
    /// All tickets below this have finished.
    finished: AtomicU64,
    /// Whether it is listed in [`FREEING`].
    has_freed: AtomicBool,
    /// What keeps a foreign stream alive. It is declared last, so it is dropped last.
    _owner: Option<Box<dyn Send + Sync>>,
}

/// The streams on which a pool has freed memory.
static FREEING: Mutex<Vec<Weak<Inner>>> = Mutex::new(Vec::new());

/// The latest step of a source that a stream holds. The next `synchronize` reports its failure.
struct Unconfirmed {
    stream: Weak<Inner>,
    ordinal: u32,
    source: Weak<dyn Fallible>,
    step: u64,
}

static UNCONFIRMED: Mutex<Vec<Unconfirmed>> = Mutex::new(Vec::new());

/// Confirms the steps that `pick` takes, and forgets them.
fn confirm(op: &'static str, pick: impl Fn(&Unconfirmed) -> bool) -> Result<()> {
    let steps: Vec<_> = lock(&UNCONFIRMED).extract_if(.., |it| pick(it)).collect();
    let outcomes = steps.iter().filter_map(|it| Some(it.source.upgrade()?.confirm(op, it.step)));
    outcomes.fold(Ok(()), Result::and)
}

thread_local! {
    static SCOPE: Cell<*const Stream> = const { Cell::new(std::ptr::null()) };
}

impl Stream {
    pub(crate) fn new(context: &Context) -> DriverResult<Self> {
        Self::wrap(StreamHandle::new(context)?, None)
    }

    pub(crate) fn wrap(
        handle: StreamHandle,
        owner: Option<Box<dyn Send + Sync>>,
    ) -> DriverResult<Self> {
        let baton = Mutex::new(EventHandle::new(handle.context(), false)?);
        let (ticket, finished) = (AtomicU64::new(0), AtomicU64::new(0));
        Ok(Self(Arc::new(Inner {
            baton,
            handle,
            ticket,
            finished,
            has_freed: false.into(),
            _owner: owner,
        })))
    }

    /// Runs `work`. What it allocates, copies, evaluates and launches on this thread and on this
    /// stream's GPU goes to this stream. Scopes nest, and the innermost counts.
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(*const Stream);
        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPE.set(self.0);
            }
        }
        let _restore = Restore(SCOPE.replace(self));
        work()
    }

    /// The stream of the thread's scope if that is on the same GPU, and otherwise this one.
    ///
    /// # Safety
    ///
    /// The result is not used after the library call that asks for it has returned.
    #[inline]
    pub(crate) unsafe fn or_scoped(&self) -> &Self {
        // SAFETY: a `scope` call further up this thread's stack borrows the stream, and returns
        // only after the caller has.
        let scoped = unsafe { SCOPE.get().as_ref() };
        scoped.filter(|scoped| scoped.ordinal() == self.ordinal()).unwrap_or(self)
    }

    /// Blocks until the work queued so far has finished, and reports a fault in it.
    pub fn synchronize(&self) -> Result<()> {
        forbid_capture("synchronize")?;
        self.finish().during("synchronize")?;
        confirm("synchronize", |it| it.stream.as_ptr() == Arc::as_ptr(&self.0))
    }

    /// Has the next `synchronize` of this stream, or of its GPU, confirm a step that is queued here.
    pub(crate) fn note_doubt(&self, Doubt { source, step }: &Doubt) {
        let mut steps = lock(&UNCONFIRMED);
        let is_same = |it: &&mut Unconfirmed| {
            it.stream.as_ptr() == Arc::as_ptr(&self.0)
                && std::ptr::addr_eq(it.source.as_ptr(), Arc::as_ptr(source))
        };
        if let Some(known) = steps.iter_mut().find(is_same) {
            known.step = *step;
            return;
        }
        steps.retain(|it| it.source.upgrade().is_some_and(|source| !source.is_confirmed(it.step)));
        let (stream, source) = (Arc::downgrade(&self.0), Arc::downgrade(source));
        steps.push(Unconfirmed { stream, ordinal: self.ordinal(), source, step: *step });
    }

    /// Confirms the steps on all streams of a GPU.
    pub(crate) fn confirm_all(op: &'static str, ordinal: u32) -> Result<()> {
        confirm(op, |it| it.ordinal == ordinal)
    }

    /// Whether the work queued so far has finished.
    pub fn is_idle(&self) -> Result<bool> {
        forbid_capture("is_idle")?;
        self.poll().during("is_idle")
    }

    /// Marks the work queued so far.
    pub fn record(&self) -> Result<Event> {
        forbid_capture("record")?;
        Event::record(&self.0.handle).during("record")
    }

    /// Makes later work on this stream wait for `event`, without blocking the host.
    pub fn wait(&self, event: &Event) -> Result<()> {
        forbid_capture("wait")?;
        self.0.handle.wait(event.handle()).during("wait")
    }

    /// The ordinal of this stream's GPU.
    #[inline]
    pub fn ordinal(&self) -> u32 {
        self.context().ordinal()
    }

    /// The `CUstream`, which lives as long as any clone of this value.
    #[inline]
    pub fn as_raw(&self) -> *mut c_void {
        self.raw().cast()
    }

    /// Has [`Self::finish_frees`] wait for this stream from now on.
    #[inline]
    pub(crate) fn note_free(&self) {
        if !self.0.has_freed.load(SeqCst) {
            self.list_as_freeing();
        }
    }

    #[cold]
    fn list_as_freeing(&self) {
        let mut streams = lock(&FREEING);
        if streams.len() == streams.capacity() {
            streams.retain(|it| it.strong_count() > 0);
        }
        if !self.0.has_freed.swap(true, SeqCst) {
            streams.push(Arc::downgrade(&self.0));
        }
    }

    /// Waits for each stream of this GPU on which a pool has freed memory, unless its owner is
    /// capturing on it.
    pub(crate) fn finish_frees(ordinal: u32) -> DriverResult {
        let streams: Vec<_> = lock(&FREEING).iter().filter_map(Weak::upgrade).map(Self).collect();
        streams.iter().filter(|it| it.ordinal() == ordinal).try_for_each(|stream| {
            if stream.handle().is_capturing()? { Ok(()) } else { stream.finish() }
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawStream {
        self.0.handle.raw()
    }

    #[inline]
    pub(crate) fn handle(&self) -> &StreamHandle {
        &self.0.handle
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        self.0.handle.context()
    }
}

impl Timeline for Stream {
    #[inline]
    fn ticket(&self) -> u64 {
        self.0.ticket.load(SeqCst)
    }

    #[inline]
    fn has_finished(&self, ticket: u64) -> bool {
        ticket < self.0.finished.load(SeqCst)
    }

    fn follow(&self, other: &Self) -> DriverResult {
        let baton = lock(&other.0.baton);
        baton.record(&other.0.handle)?;
        self.0.handle.wait(&baton)
    }

    fn poll(&self) -> DriverResult<bool> {
        let next = self.0.ticket.fetch_add(1, SeqCst) + 1;
        let idle = self.0.handle.is_idle()?;
        if idle {
            self.0.finished.fetch_max(next, SeqCst);
        }
        Ok(idle)
    }

    fn finish(&self) -> DriverResult {
        // Whoever read an older ticket had queued their work before this wait begins.
        let next = self.0.ticket.fetch_add(1, SeqCst) + 1;
        self.0.handle.synchronize()?;
        self.0.finished.fetch_max(next, SeqCst);
        Ok(())
    }
}

impl PartialEq for Stream {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:p} on GPU {})", self.raw(), self.ordinal())
    }
}
