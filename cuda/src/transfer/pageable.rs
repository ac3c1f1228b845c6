//! Copies between device memory and ordinary host memory. They return when they are done.

use tenspan::backend::Contents;
use tenspan::{Host, Memory, Result};

use super::plan::{Rows, Side, arranged, block, packed};
use super::ring::Ring;
use super::route::{Way, by_host, through_scratch};
use crate::error::During;
use crate::storage::{Capture, Handle, Queue, Use};
use crate::stream::Timeline;

/// # Safety
///
/// As for [`copy`](super::copy). `near` is device memory, and `far` is untracked host memory.
pub(super) unsafe fn copy(op: &'static str, near: &Side, far: &Side, way: Way) -> Result<()> {
    Capture::forbid(op)?;
    let uses = [way.order(Use::write(near.handle), Use::read(near.handle)).0];
    // SAFETY: the allocation is alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses) }?;
    let max_pitch = queue.gpu.properties().max_pitch;
    let (target, source) = way.order(near, far);
    let rows = Rows::of(target, source, max_pitch);
    if rows.is_none() && !Rows::can_pack(near, max_pitch) {
        // SAFETY: the caller's promise.
        return unsafe { through_scratch(op, queue, near, far, way) };
    }

    // The driver may block in these copies, so they are queued after the record is unlocked. The
    // caller's borrow keeps other users away until the wait below, which runs after errors too.
    let _bound = queue.stream.context().bind().during(op)?;
    // SAFETY: the allocation is alive.
    unsafe { queue.submit(op, &uses, |_| Ok(())) }?;
    // SAFETY: the allocation is alive.
    let read = unsafe { near.handle.record() }.filter(|_| way == Way::Down);
    let finish = |queued: Result<()>| {
        queued.and(queue.stream.finish().during(op))?;
        read.map_or(Ok(()), |record| record.confirm(op))
    };

    if let Some(mut lanes) = Ring::lanes(queue.gpu, near) {
        // SAFETY: the stream is ordered after the other users of `near`, the driver can pack it,
        // and the lanes are kept until the stream has finished.
        return finish(unsafe { lanes.run(op, queue.stream, near, far, way) });
    }
    if let Some(rows) = rows {
        // SAFETY: the stream is ordered after the other users of `near`, and is waited for.
        return finish(unsafe { rows.enqueue(queue.stream.raw()) }.during(op));
    }
    let (near, far) = arranged(near, far);
    // SAFETY: the first step below writes all of the buffer.
    let buffer = unsafe { Host::allocate(op, None, block(op, &near)?, Contents::Unset) }?;
    let middle = packed(&near, Host::locate(&buffer).0.as_ptr(), Handle::UNTRACKED);
    // SAFETY: `middle` is host memory of the same shape, and outlives both steps.
    unsafe {
        match way {
            Way::Up => by_host(op, &middle, &far).and_then(|()| copy(op, &near, &middle, way)),
            Way::Down => copy(op, &near, &middle, way).and_then(|()| by_host(op, &far, &middle)),
        }
    }
}
