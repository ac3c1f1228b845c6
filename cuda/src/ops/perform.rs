//! Runs an algorithm through its cached plan.

use smallvec::SmallVec;
use tenspan::Result;
use tenspan::backend::{Algorithm, Region, Request, bytes_of};

use super::alarm::{self, Alarm, Constants};
use super::plan::Problem;
use super::ready::Ready;
use crate::storage::{Capture, Handle, Queue, Use};

pub(super) fn perform(request: &Request<'_, Handle>) -> Result<()> {
    let Request { op, algorithm, sources, targets, bounds, .. } = *request;
    let uses = |targets: &[Region<Handle>]| -> SmallVec<[Use; 8]> {
        let reads = sources.iter().map(|it| Use::read(it.handle));
        targets.iter().map(|it| Use::write(it.handle)).chain(reads).collect()
    };
    // SAFETY: a request's operands are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses(targets)) }?;
    let launch = |targets: &[Region<Handle>], constants: &Constants, alarm: Option<Use>| {
        let operands = || sources.iter().chain(targets);
        let ready = Ready::get(queue.gpu, &Problem::new(algorithm, operands()))?;
        let addresses: SmallVec<[_; 4]> = operands().map(|it| it.address.cast_const()).collect();
        let mut uses = uses(targets);
        uses.extend(alarm);
        // SAFETY: the plan is that of these operands, which are alive and listed. Only a request
        // with bounds has kernels that read the constants, and gets an alarm's.
        unsafe {
            ready.expect("none is declined").launch(
                op,
                queue,
                &mut uses,
                &addresses,
                bytes_of(constants),
            )
        }
    };
    let (Some(bounds), Some(indices)) = (&bounds, sources.last()) else {
        return launch(targets, &Constants::default(), None);
    };

    let watch = |alarm: &std::sync::Arc<Alarm>, targets| {
        alarm.watch((bounds, indices.dtype), |constants, usage| launch(targets, constants, usage))
    };
    if matches!(algorithm, Algorithm::Take { waits: true, .. }) && !Capture::is_active() {
        let alarm = Alarm::new(op, queue)?;
        watch(&alarm, &[])?.map_or(Ok(()), |it| it.source.confirm(op, it.step))?;
        return watch(&alarm, targets).map(drop);
    }
    if let Some(doubt) = watch(&Alarm::of(op, queue)?, targets)? {
        // SAFETY: the operands are alive.
        unsafe { alarm::note(&doubt, queue, &uses(targets)) };
    }
    Ok(())
}
