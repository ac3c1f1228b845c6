//! Diverts a thread's work into a graph.
//!
//! Only [`Queue::submit`](super::Queue::submit) is diverted. Memory is still allocated and freed on
//! ordinary streams, so no record ever names the stream that is being captured.

use std::alloc::Layout;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use tenspan::{Error, MemoryKind, Result};

use super::{Allocation, Handle, Queue, Record, Use};
use crate::alloc::ALIGN;
use crate::driver::RawStream;
use crate::error::{CudaError, During};
use crate::stream::{CAPTURING, Stream, forbid_capture};

thread_local! {
    static CURRENT: Cell<*const Capture> = const { Cell::new(std::ptr::null()) };
}

/// What has a say in each replay of a graph.
pub(crate) trait Gate: Any + Send + Sync {
    /// Calls `launch`, which submits the graph to `queue` with these uses, or gives an error.
    ///
    /// # Safety
    ///
    /// The allocations are alive.
    unsafe fn pass(
        &self,
        queue: Queue<'_>,
        uses: &[Use],
        launch: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()>;

    /// Learns that a replay has failed before it came to this gate.
    fn refuse(&self, error: &Error);
}

/// The allocations that captured work touches. Each is listed once, and is kept from being freed.
#[derive(Default)]
pub(crate) struct Touched {
    uses: Vec<Use>,
    /// With the position of its use.
    records: HashMap<Handle, (usize, Arc<Record>)>,
    /// What else a replay needs, by address.
    kept: HashMap<usize, Arc<dyn Any + Send + Sync>>,
    /// In the order of their first use, each with the key of its owner.
    gates: Vec<(usize, Box<dyn Gate>)>,
}

impl Touched {
    /// What each replay has to be submitted with.
    #[inline]
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// Submits a replay through the gates.
    ///
    /// # Safety
    ///
    /// As for [`Queue::submit`].
    #[inline]
    pub unsafe fn submit(
        &self,
        op: &'static str,
        queue: Queue<'_>,
        mut enqueue: impl FnMut(RawStream) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: `self` keeps the allocations alive.
        self.pass(0, queue, &mut || unsafe { queue.submit(op, &self.uses, &mut enqueue) })
    }

    fn pass(
        &self,
        first: usize,
        queue: Queue<'_>,
        launch: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let Some((_, gate)) = self.gates.get(first) else { return launch() };
        let mut has_passed = false;
        let mut rest = || {
            has_passed = true;
            self.pass(first + 1, queue, launch)
        };
        // SAFETY: `self` keeps the allocations alive.
        let outcome = unsafe { gate.pass(queue, &self.uses, &mut rest) };
        if let (Err(error), false) = (&outcome, has_passed) {
            self.gates[first + 1..].iter().for_each(|(_, gate)| gate.refuse(error));
        }
        outcome
    }

    /// Tells the gates of a replay that will not be submitted.
    pub fn refuse(&self, error: Error) -> Error {
        self.gates.iter().for_each(|(_, gate)| gate.refuse(&error));
        error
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
    /// The device memory that was allocated during the capture, by size.
    made: RefCell<BTreeMap<usize, Vec<Weak<Record>>>>,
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
        let capture = Self {
            stream: stream.clone(),
            home: home.clone(),
            touched: RefCell::default(),
            made: RefCell::default(),
        };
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

    /// Keeps `value` alive for as long as the graph that this thread is capturing, if there is one.
    #[inline]
    pub fn keep(value: &Arc<impl Any + Send + Sync>) {
        // SAFETY: `run`, further up this thread's stack, owns the capture.
        if let Some(capture) = unsafe { CURRENT.get().as_ref() } {
            capture.touched.borrow_mut().kept.insert(Arc::as_ptr(value).addr(), value.clone());
        }
    }

    /// Changes the gate that has this key in the graph that this thread is capturing, if there is
    /// one. `make` gives the gate the first time.
    pub fn gate<G: Gate>(key: usize, make: impl FnOnce() -> G, change: impl FnOnce(&mut G)) {
        // SAFETY: `run`, further up this thread's stack, owns the capture.
        let Some(capture) = (unsafe { CURRENT.get().as_ref() }) else { return };
        let gates = &mut capture.touched.borrow_mut().gates;
        let at = gates.iter().position(|it| it.0 == key).unwrap_or_else(|| {
            gates.push((key, Box::new(make())));
            gates.len() - 1
        });
        let gate: &mut dyn Any = &mut *gates[at].1;
        change(gate.downcast_mut().expect("a key has one type of gate"));
    }

    /// Whether the graph that this thread is capturing has a gate that `pick` takes.
    #[cfg(feature = "nccl")]
    pub fn has_gate<G: Gate>(pick: impl Fn(&G) -> bool) -> bool {
        // SAFETY: `run`, further up this thread's stack, owns the capture.
        let Some(capture) = (unsafe { CURRENT.get().as_ref() }) else { return false };
        let gates = &capture.touched.borrow().gates;
        gates.iter().filter_map(|(_, gate)| (&**gate as &dyn Any).downcast_ref()).any(pick)
    }

    /// Uninitialised memory for captured work. The graph keeps all that its work touches, so device
    /// memory is taken over from a temporary that has been dropped, where one fits.
    ///
    /// That is sound because the graph's work is in one order, and each replay writes all of a
    /// temporary before it reads it.
    #[cold]
    pub(super) fn allocate(
        op: &'static str,
        queue: Queue<'_>,
        kind: MemoryKind,
        layout: Layout,
    ) -> Result<Allocation> {
        let new = || Allocation::new(op, queue.gpu, queue.stream, kind, layout);
        // SAFETY: `run`, further up this thread's stack, owns the capture.
        let Some(Self { touched, made, .. }) = (unsafe { CURRENT.get().as_ref() }) else {
            return new();
        };
        let size = layout.size();
        if kind != MemoryKind::Device || size == 0 || layout.align() > ALIGN {
            return new();
        }
        let is_spare = |record: &Arc<Record>| {
            // Its owners are `touched` and this search.
            Arc::strong_count(record) == 2
                && touched.borrow().records.contains_key(&Handle::of(record))
                && record.stream() == queue.stream
                && record.gpu().is_like(queue.gpu)
        };
        let spare = (made.borrow().range(size..=(2 * size).max(ALIGN)))
            .flat_map(|(_, records)| records.iter().rev())
            .filter(|record| record.strong_count() == 1)
            .find_map(|record| record.upgrade().filter(is_spare));
        if let Some(record) = spare {
            return Ok(Allocation::whole(record));
        }
        let allocation = new()?;
        if let Some(record) = allocation.shared_record() {
            made.borrow_mut()
                .entry(record.bounds().len())
                .or_default()
                .push(Arc::downgrade(record));
        }
        Ok(allocation)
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
        let Self { stream, home, touched, .. } = unsafe { &*CURRENT.get() };
        match (home.ordinal(), chosen.ordinal()) {
            _ if chosen == home => {}
            (left, right) if left == right => return Err(CudaError::OtherStream { op }.into()),
            (left, right) => return Err(CudaError::MixedGpus { op, left, right }.into()),
        }
        // SAFETY: the allocations are alive.
        for record in uses.iter().filter_map(|it| unsafe { it.handle.record() }) {
            // Nothing shows that a copy with a second GPU replays.
            record.gpu().expect_ordinal(op, home.ordinal())?;
        }
        // SAFETY: the allocations are alive.
        uses.iter().for_each(|&new| unsafe { touched.borrow_mut().add(new) });
        let _bound = stream.context().bind_to_queue().during(op)?;
        enqueue(stream.raw())
    }
}
