//! Where kernels leave the first bad index that they meet, until a wait reports it.
//!
//! A stream has one alarm, for as long as any value depends on work that could have raised it.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use tenspan::backend::{Bounds, Class, Region};
use tenspan::{DType, Element, Error, Extents, MAX_RANK, Result};

use super::plan::padded;
use crate::storage::{Allocation, Capture, Gate, Handle, Queue, Use};
use crate::stream::{Access, Doubt, Fallible, lock};
use crate::transfer;

/// `Site` in `walk.cuh`: all that an error needs but the index.
#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
struct Site {
    /// The address and the length of the operation's name.
    op: [u64; 2],
    axis: u64,
    rank: u64,
    extents: [u64; MAX_RANK],
    are_offsets: u64,
    is_signed: u64,
    /// 0 in a graph.
    step: u64,
    unused: u64,
}

/// `Alarm` in `walk.cuh`.
#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
struct Report {
    is_raised: u64,
    index: u64,
    site: Site,
}

/// `Constants` in `walk.cuh`.
#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
pub(super) struct Constants {
    alarm: u64,
    site: Site,
}

impl Report {
    /// # Safety
    ///
    /// It is raised and whole, so its site is a copy of one from [`Alarm::constants`].
    unsafe fn error(&self) -> Error {
        let Site { op: [name, len], axis, rank, extents, are_offsets, is_signed, .. } = self.site;
        let name = std::ptr::with_exposed_provenance(name as usize);
        // SAFETY: these are the parts of a `&'static str`.
        let op =
            unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(name, len as usize)) };
        let shape = Extents::from_fn(rank as usize, |axis| extents[axis] as usize);
        let bounds = Bounds { op, axis: axis as usize, shape, are_offsets: are_offsets != 0 };
        bounds.error(if is_signed != 0 { i128::from(self.index as i64) } else { self.index.into() })
    }
}

pub(super) struct Alarm {
    /// A [`Report`]. Kernels are listed as reading it, so that they need not wait for each other.
    memory: Allocation,
    /// The number of the last step that is queued. It is locked while one is being queued.
    queued: Mutex<u64>,
    /// No step up to this one has an error that is still to be reported.
    confirmed: AtomicU64,
}

#[derive(Default)]
struct Alarms(Mutex<Vec<Weak<Alarm>>>);

impl Alarm {
    /// One that no other operation uses.
    pub fn new(op: &'static str, queue: Queue<'_>) -> Result<Arc<Self>> {
        let memory = queue.lasting::<Report>(op)?;
        Ok(Arc::new(Self { memory, queued: 0.into(), confirmed: 0.into() }))
    }

    /// That of the queue's stream.
    pub fn of(op: &'static str, queue: Queue<'_>) -> Result<Arc<Self>> {
        let alarms = &queue.gpu.cache::<Alarms>().0;
        let is_own =
            |it: &Arc<Self>| it.memory.record().is_some_and(|it| it.stream() == queue.stream);
        if let Some(alarm) = lock(alarms).iter().filter_map(Weak::upgrade).find(is_own) {
            return Ok(alarm);
        }
        let alarm = Self::new(op, queue)?;
        let mut alarms = lock(alarms);
        alarms.retain(|it| it.strong_count() > 0);
        alarms.push(Arc::downgrade(&alarm));
        Ok(alarm)
    }

    fn constants(&self, bounds: &Bounds, indices: DType, step: u64) -> Constants {
        let site = Site {
            op: [bounds.op.as_ptr().expose_provenance(), bounds.op.len()].map(|it| it as u64),
            axis: bounds.axis as u64,
            rank: bounds.shape.len() as u64,
            extents: padded(bounds.shape.iter().map(|&it| it as u64)),
            are_offsets: bounds.are_offsets.into(),
            is_signed: indices.scalar().is_some_and(|it| it.class == Class::Signed).into(),
            step,
            unused: 0,
        };
        Constants { alarm: self.memory.address().addr().get() as u64, site }
    }

    /// Has `launch` queue kernels that check indices of this type, with the constants and the further
    /// use that it is given. Unless the thread is capturing, it gives the doubt on their results.
    pub fn watch(
        self: &Arc<Self>,
        (bounds, indices): (&Bounds, DType),
        launch: impl FnOnce(&Constants, Option<Use>) -> Result<()>,
    ) -> Result<Option<Doubt>> {
        if Capture::is_active() {
            Capture::gate(Arc::as_ptr(self).addr(), || Replays(self.clone()), |_| {});
            return launch(&self.constants(bounds, indices, 0), None).map(|()| None);
        }
        let usage = Use::read(self.memory.handle());
        self.step(|step| launch(&self.constants(bounds, indices, step), Some(usage))).map(Some)
    }

    fn step(self: &Arc<Self>, queue: impl FnOnce(u64) -> Result<()>) -> Result<Doubt> {
        let mut step = lock(&self.queued);
        *step += 1;
        queue(*step).map(|()| Doubt { source: self.clone(), step: *step })
    }

    /// Waits for all that may raise the alarm, and reads it or clears it.
    fn exchange(&self, op: &'static str, report: &mut Report, access: Access) -> Result<()> {
        let (address, handle) = (self.memory.address().as_ptr(), self.memory.handle());
        let (extents, strides) = (Extents::default(), [0; MAX_RANK]);
        let there = Region { address, dtype: Report::DTYPE, extents, strides, handle };
        let here =
            Region { address: (&raw mut *report).cast(), handle: Handle::UNTRACKED, ..there };
        self.memory.record().map_or(Ok(()), |record| record.wait(op, Access::Write))?;
        let (target, source) = if access == Access::Read { (here, there) } else { (there, here) };
        // SAFETY: each is one report.
        unsafe { transfer::copy(op, &target, &source) }
    }
}

impl Fallible for Alarm {
    fn is_confirmed(&self, step: u64) -> bool {
        step <= self.confirmed.load(SeqCst)
    }

    fn confirm(&self, op: &'static str, step: u64) -> Result<()> {
        // Nothing is queued meanwhile, so a report is whole, and clearing it loses no later one.
        let (queued, mut report) = (lock(&self.queued), Report::default());
        if self.is_confirmed(step) {
            return Ok(());
        }
        self.exchange(op, &mut report, Access::Read)?;
        if report.is_raised != 0 && report.site.step > step {
            // It belongs to whoever waits for a later value.
            self.confirmed.store(step, SeqCst);
            return Ok(());
        }
        if report.is_raised != 0 {
            self.exchange(op, &mut Report::default(), Access::Write)?;
        }
        self.confirmed.store(*queued, SeqCst);
        // SAFETY: it is raised. One block writes it, and it was read after every kernel that may.
        if report.is_raised != 0 { Err(unsafe { report.error() }) } else { Ok(()) }
    }
}

/// Notes that what these uses write is in doubt, and has the stream's next wait confirm that.
///
/// # Safety
///
/// The allocations are alive.
pub(super) unsafe fn note(doubt: &Doubt, queue: Queue<'_>, uses: &[Use]) {
    queue.stream.note_doubt(doubt);
    let written = uses.iter().filter(|it| it.access == Access::Write);
    // SAFETY: the caller's promise.
    written.filter_map(|it| unsafe { it.handle.record() }).for_each(|it| it.note_doubt(doubt));
}

/// Makes each replay of a graph a step of an alarm.
struct Replays(Arc<Alarm>);

impl Gate for Replays {
    unsafe fn pass(
        &self,
        queue: Queue<'_>,
        uses: &[Use],
        launch: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: `self` keeps the alarm alive.
        let order =
            || unsafe { queue.submit("replay", &[Use::read(self.0.memory.handle())], |_| Ok(())) };
        // A later gate can fail with the graph queued, so the use is noted after an error too.
        let doubt = self.0.step(|_| order().and_then(|()| launch().and(order())))?;
        // SAFETY: the caller's promise.
        unsafe { note(&doubt, queue, uses) };
        Ok(())
    }

    fn refuse(&self, _: &Error) {}
}
