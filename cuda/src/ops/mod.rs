//! The built-in operations. Each expression becomes one fused kernel.
//!
//! A job becomes a [`Call`]. All of it but the addresses and the constants is
//! the key of a cached plan, whose launches specialise the templates in `kernels/`.

mod alarm;
mod call;
mod codegen;
mod cublas;
mod elementwise;
mod formula;
mod matmul;
mod perform;
mod plan;
mod ready;
#[cfg(test)]
mod tests;

use call::Call;
use tenspan::backend::{Input, Job, Region, Request, Source, Target, Work};
use tenspan::{Number, Result, Space};

use crate::storage::{Device, Handle};
use crate::transfer;

// SAFETY: each method queues launches that write every element of the target and no other byte,
// through `Queue::submit`, which orders them before any later use.
unsafe impl Space for Device {
    fn evaluate(job: &Job<'_, Handle>) -> Result<bool> {
        let (op, target) = (job.op, &**job.target);
        let copied = job.program.input(job.root).and_then(|input| Some((input, input.handle?)));
        // SAFETY: a job vouches for its inputs and its target.
        unsafe {
            match (job.work, copied) {
                (Work::Map, Some((&Input { address, strides, .. }, handle))) => elementwise::copy(
                    op,
                    target,
                    &Region { address: address.cast_mut(), strides, handle, ..*target },
                )?,
                (Work::Map, None) => elementwise::assign(op, target, &|call| call.job(job))?,
                (Work::Reduce(_) | Work::Rows(_), _) => {
                    let mut call = Call::new();
                    call.job(job);
                    return call.run(op, &job.extents, target);
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn copy(
        op: &'static str,
        target: &mut Target<'_, Handle>,
        source: Source<'_, Handle>,
    ) -> Result<()> {
        target.expect_like(&source);
        // SAFETY: both are borrowed, with one type and shape.
        unsafe { elementwise::copy(op, target, &source) }
    }

    fn read(
        op: &'static str,
        target: &mut Target<'_, ()>,
        source: Source<'_, Handle>,
    ) -> Result<()> {
        target.expect_like(&source);
        // SAFETY: both are borrowed, with one type and shape.
        unsafe { transfer::copy(op, &transfer::on_host(target), &source) }
    }

    unsafe fn matmul<T: Number>(
        op: &'static str,
        target: &Region<Handle>,
        left: &Region<Handle>,
        right: &Region<Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { matmul::matmul(op, target, left, right) }
    }

    fn perform(request: &Request<'_, Handle>) -> Result<()> {
        perform::perform(request)
    }
}
