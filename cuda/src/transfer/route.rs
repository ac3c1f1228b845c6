//! Chooses how a copy is done: by the host, by one driver call, or with a kernel.

use tenspan::backend::{Contents, Region, Source, Target};
use tenspan::{Host, MemoryKind, Result, Space};

use super::pageable;
use super::plan::{Rows, Side, arranged, block, bytes, packed};
use crate::driver::{DriverError, memory};
use crate::error::During;
use crate::storage::{Allocation, Device, Handle, Queue, Record, Use};
use crate::stream::Access;

/// A region of ordinary host memory as one side of a transfer.
#[inline]
pub(crate) fn on_host(region: &Region<()>) -> Side {
    let Region { address, dtype, extents, strides, handle: () } = *region;
    Side { address, dtype, extents, strides, handle: Handle::UNTRACKED }
}

/// Copies elements. If ordinary host memory takes part, it returns when the copy is done.
///
/// # Safety
///
/// The sides have the same element type and extents, and do not overlap. `target` is borrowed for
/// writing and may be uninitialised, and `source` is borrowed for reading.
pub(crate) unsafe fn copy(op: &'static str, target: &Side, source: &Side) -> Result<()> {
    if bytes(target) == 0 {
        return Ok(());
    }
    let on_device = |record: &Record| record.kind() == MemoryKind::Device;
    // SAFETY: the borrows keep both allocations alive. Each callee needs this function's promises,
    // and the kinds of memory that its arm has matched.
    unsafe {
        match (target.handle.record(), source.handle.record()) {
            (Some(to), Some(from)) if on_device(to) || on_device(from) => {
                tracked(op, (target, to), (source, from))
            }
            (Some(to), None) if on_device(to) => pageable::copy(op, target, source, Way::Up),
            (None, Some(from)) if on_device(from) => pageable::copy(op, source, target, Way::Down),
            (to, from) => {
                to.map_or(Ok(()), |to| to.wait(op, Access::Write))?;
                from.map_or(Ok(()), |from| from.wait(op, Access::Read))?;
                by_host(op, target, source)
            }
        }
    }
}

/// Which way a copy between a near side (on the GPU) and a far side goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// To the near side.
    Up,
    Down,
}

impl Way {
    /// The target and the source.
    #[inline]
    pub fn order<T>(self, near: T, far: T) -> (T, T) {
        if self == Self::Up { (near, far) } else { (far, near) }
    }
}

/// # Safety
///
/// As for [`copy`], and the host may use both sides now.
pub(super) unsafe fn by_host(op: &'static str, target: &Side, source: &Side) -> Result<()> {
    let plain = |&Side { address, dtype, extents, strides, .. }: &Side| Region {
        address,
        dtype,
        extents,
        strides,
        handle: (),
    };
    // SAFETY: the caller's promise.
    unsafe { Host::copy(op, &mut Target::new(plain(target)), Source::new(plain(source))) }
}

/// # Safety
///
/// As for [`copy`], and a kernel of one GPU can reach both sides.
unsafe fn by_kernel(op: &'static str, target: &Side, source: &Side) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { Device::copy(op, &mut Target::new(*target), Source::new(*source)) }
}

/// # Safety
///
/// As for [`copy`]. The sides have these records, and at least one is device memory.
unsafe fn tracked(
    op: &'static str,
    (target, to): (&Side, &Record),
    (source, from): (&Side, &Record),
) -> Result<()> {
    let way = if to.kind() == MemoryKind::Device { Way::Up } else { Way::Down };
    let ((near, near_record), (far, far_record)) = way.order((target, to), (source, from));
    let one_gpu = to.gpu().ordinal() == from.gpu().ordinal();
    let two_devices = far_record.kind() == MemoryKind::Device;
    let max_pitch = near_record.gpu().properties().max_pitch;
    let uses = [Use::write(target.handle), Use::read(source.handle)];
    let leader = Use::write(if one_gpu { target.handle } else { near.handle });
    // SAFETY: the allocations are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &[leader]) }?;

    match Rows::of(target, source, max_pitch) {
        Some(rows) if one_gpu || !two_devices => {
            // SAFETY: `submit` orders the stream after the sides' other users and binds its context.
            match unsafe { queue.submit_across(op, &uses, |stream| Ok(rows.enqueue(stream))) }? {
                // Within a device, the driver may refuse a pitch that it did not choose.
                Err(error) if two_devices && error.code == DriverError::INVALID_VALUE => {}
                queued => return queued.during(op),
            }
        }
        Some(Rows { target, source, width, count: 1 }) => {
            let (target, source) =
                ((target.0, to.gpu().context()), (source.0, from.gpu().context()));
            // SAFETY: as above, and each side is device memory of its record's GPU.
            return unsafe {
                queue.submit_across(op, &uses, |stream| {
                    memory::copy_between(target, source, width, stream).during(op)
                })
            };
        }
        _ => {}
    }
    // SAFETY: the caller's promises hold for each call, and a kernel can reach pinned and mapped
    // memory. The host waits for `far` before it is passed on as ordinary memory.
    unsafe {
        if two_devices && !one_gpu {
            between_gpus(op, target, source)
        } else if !two_devices && Rows::can_pack(far, max_pitch) {
            through_scratch(op, queue, near, far, way)
        } else if one_gpu {
            by_kernel(op, target, source)
        } else {
            far_record.wait(op, way.order(Access::Write, Access::Read).1)?;
            pageable::copy(op, near, &Side { handle: Handle::UNTRACKED, ..*far }, way)
        }
    }
}

/// Crosses the bus in the memory order of `far`, and changes the layout on the GPU.
///
/// # Safety
///
/// As for [`copy`]. `near` is device memory of the queue's GPU, and `far` is not.
pub(super) unsafe fn through_scratch(
    op: &'static str,
    queue: Queue<'_>,
    near: &Side,
    far: &Side,
    way: Way,
) -> Result<()> {
    let (far, near) = arranged(far, near);
    let scratch = scratch_for(op, queue, &far)?;
    let middle = packed(&far, scratch.address().as_ptr(), scratch.handle());
    // SAFETY: `middle` is a new allocation of the same shape, which the first step fills.
    queue.stream.scope(|| unsafe {
        match way {
            Way::Up => copy(op, &middle, &far).and_then(|()| by_kernel(op, &near, &middle)),
            Way::Down => by_kernel(op, &middle, &near).and_then(|()| copy(op, &far, &middle)),
        }
    })
}

/// Packs on one GPU, copies flat, and unpacks on the other.
///
/// # Safety
///
/// As for [`copy`], and both sides are device memory.
unsafe fn between_gpus(op: &'static str, target: &Side, source: &Side) -> Result<()> {
    let beside = |side: &Side| -> Result<_> {
        // SAFETY: the allocation is alive, and the queue is used only here.
        let scratch =
            scratch_for(op, unsafe { Queue::pick(op, &[Use::read(side.handle)]) }?, side)?;
        Ok((packed(side, scratch.address().as_ptr(), scratch.handle()), scratch))
    };
    let ((arrived, _there), (leaving, _here)) = (beside(target)?, beside(source)?);
    // SAFETY: the new allocations have the sides' shape, and each is written before it is read.
    unsafe {
        copy(op, &leaving, source)?;
        copy(op, &arrived, &leaving)?;
        copy(op, target, &arrived)
    }
}

fn scratch_for(op: &'static str, queue: Queue<'_>, side: &Side) -> Result<Allocation> {
    queue.allocate(op, MemoryKind::Device, block(op, side)?, Contents::Unset)
}
