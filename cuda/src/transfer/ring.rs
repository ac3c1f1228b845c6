//! Large pageable transfers: several threads move pieces through a little pinned memory.
//!
//! The driver does the same on one thread, whose `memcpy` is far slower than the bus.

use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::thread;

use tenspan::Result;

use super::plan::{Pieces, Rows, Side, arranged, bytes, packed};
use super::route::{Way, by_host};
use crate::driver::{Context, DriverResult, EventHandle, memory};
use crate::error::During;
use crate::storage::{Gpu, Handle};
use crate::stream::{Stream, lock};

/// The size of a piece.
const SLOT: usize = 1 << 20;
/// Below this the driver's one thread works from the cache, and is as fast.
const MIN_BYTES: usize = 12 << 20;
/// A thread is worth starting for this much.
const BYTES_PER_LANE: usize = 4 << 20;
/// The most threads, each with two slots, that one GPU's transfers use together.
const MAX_LANES: usize = 12;

static LANES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_LANES));

/// One thread's two slots: the GPU works on one while the thread works on the other.
struct Lane {
    memory: NonNull<u8>,
    /// For each slot, the end of its latest copy.
    events: [EventHandle; 2],
    context: Context,
}

// SAFETY: a lane is the only owner of its memory, which any thread may use and free.
unsafe impl Send for Lane {}

impl Lane {
    fn new(context: &Context) -> DriverResult<Self> {
        let events = [EventHandle::new(context, false)?, EventHandle::new(context, false)?];
        Ok(Self {
            memory: memory::allocate_locked(context, 2 * SLOT)?,
            events,
            context: context.clone(),
        })
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: the memory is the lane's own, and each transfer waited for its copies.
        let _ = unsafe { memory::free_locked(&self.context, self.memory) };
    }
}

/// A GPU's lanes. They are made when first needed, and kept.
#[derive(Default)]
pub(super) struct Ring(Mutex<Stock>);

#[derive(Default)]
struct Stock {
    idle: Vec<Lane>,
    made: usize,
}

impl Ring {
    /// Lanes for moving `side`. There are none if it is small, or if other transfers have them all:
    /// those may be waiting for a long kernel, so this one does not wait for them.
    #[inline]
    pub fn lanes<'a>(gpu: &'a Gpu, side: &Side) -> Option<Lanes<'a>> {
        let wanted = bytes(side) / BYTES_PER_LANE;
        if bytes(side) < MIN_BYTES
            || side.dtype.size() > SLOT
            || side.dtype.align() > crate::alloc::ALIGN
        {
            return None;
        }
        let ring = gpu.cache::<Self>();
        let lanes: Vec<_> = std::iter::from_fn(|| ring.take(gpu.context())).take(wanted).collect();
        (!lanes.is_empty()).then(|| Lanes { lanes, ring })
    }

    fn take(&self, context: &Context) -> Option<Lane> {
        let mut stock = lock(&self.0);
        if !stock.idle.is_empty() || stock.made == *LANES {
            return stock.idle.pop();
        }
        stock.made += 1;
        drop(stock);
        Lane::new(context).inspect_err(|_| lock(&self.0).made -= 1).ok()
    }
}

/// Lanes on loan to one transfer.
pub(super) struct Lanes<'a> {
    lanes: Vec<Lane>,
    ring: &'a Ring,
}

impl Drop for Lanes<'_> {
    fn drop(&mut self) {
        lock(&self.ring.0).idle.append(&mut self.lanes);
    }
}

impl Lanes<'_> {
    /// Queues the whole copy on `stream`, with this thread as one of the workers.
    ///
    /// # Safety
    ///
    /// As for [`copy`](super::copy). `near` is the side that the lanes were taken for, and `stream`
    /// may use it now. The caller waits for the stream before it drops the lanes.
    pub unsafe fn run(
        &mut self,
        op: &'static str,
        stream: &Stream,
        near: &Side,
        far: &Side,
        way: Way,
    ) -> Result<()> {
        let (near, far) = arranged(near, far);
        let pieces = Pieces::new(near.extents, SLOT / near.dtype.size());
        let job = &Job { op, stream, near, far, way, pieces, next: AtomicUsize::new(0) };
        let (own, others) = self.lanes.split_first_mut().expect("a loan has a lane");
        thread::scope(|scope| {
            // If a thread cannot start, the others take its pieces.
            let workers: Vec<_> = (others.iter_mut())
                .flat_map(|lane| thread::Builder::new().spawn_scoped(scope, || job.work(lane)))
                .collect();
            let result = job.work(own);
            let joined = workers.into_iter().map(|worker| worker.join());
            joined.map(|it| it.expect("a copy does not panic")).fold(result, Result::and)
        })
    }
}

/// A transfer under way. Only [`Lanes::run`] makes one, so its promises hold.
struct Job<'a> {
    op: &'static str,
    stream: &'a Stream,
    near: Side,
    far: Side,
    way: Way,
    pieces: Pieces,
    next: AtomicUsize,
}

// SAFETY: `next` gives each piece to one thread, and the pieces of a target do not overlap.
unsafe impl Sync for Job<'_> {}

impl Job<'_> {
    fn work(&self, lane: &mut Lane) -> Result<()> {
        let (op, context) = (self.op, self.stream.context());
        let _bound = context.bind().during(op)?;
        // For each slot, the copy to the host that is due once the GPU has filled it.
        let mut due: [Option<(Side, Side)>; 2] = [None; 2];
        let mut vacate = |slot: usize, next| {
            lane.events[slot].synchronize().during(op)?;
            match std::mem::replace(&mut due[slot], next) {
                // SAFETY: the slot has been filled, and this piece of `far` is this thread's.
                Some((far, staged)) => unsafe { by_host(op, &far, &staged) },
                None => Ok(()),
            }
        };
        let mut slot = 0;
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            if index >= self.pieces.count() {
                return vacate(slot, None).and_then(|()| vacate(1 - slot, None));
            }
            let (near, far) =
                (self.pieces.cut(&self.near, index), self.pieces.cut(&self.far, index));
            let address = lane.memory.as_ptr().wrapping_add(slot * SLOT);
            let staged = packed(&near, address, Handle::UNTRACKED);
            vacate(slot, (self.way == Way::Down).then_some((far, staged)))?;
            if self.way == Way::Up {
                // SAFETY: the slot is idle, and holds a piece.
                unsafe { by_host(op, &staged, &far) }?;
            }
            let (target, source) = self.way.order(&near, &staged);
            let rows = Rows::of(target, source, context.properties().max_pitch);
            let rows = rows.expect("a piece of rows is rows");
            // SAFETY: the stream may use `near`, and the slot is left alone until its event.
            unsafe { rows.enqueue(self.stream.raw()) }.during(op)?;
            lane.events[slot].record(self.stream.handle()).during(op)?;
            slot = 1 - slot;
        }
    }
}
