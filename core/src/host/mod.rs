//! The host's loops.

pub mod algorithms;
pub mod direct;
mod fold;
mod formula;
pub mod loops;
mod matmul;
mod mover;
mod operand;
mod registers;
mod rows;
pub mod simd;
#[cfg(test)]
mod tests;
mod threads;
mod tiled;

pub(crate) use direct::count;
pub use fold::Folder;
use formula::Formula;
pub use loops::Loop;
pub use matmul::SMALL as SMALL_PRODUCT;
use mover::Mover;
use operand::Operand;
use registers::Allotment;
pub use tiled::MAX_ELEMENT;

use crate::element::Number;
use crate::layout::Region;
use crate::program::{AxisSet, FUSED_INPUTS, Id, Input, Job, Request, Source, Target, Work};
use crate::{Host, MAX_RANK, Result, Space};

/// Whether the target has caches to tile for, and a stack with room for a tile.
pub const TILES: bool = !cfg!(any(target_os = "none", target_os = "cuda", target_os = "espidf"));

/// The most elements that are visited one at a time, because a plan would take longer.
const FEW: usize = 32;

/// # Safety
///
/// Both have these extents and one element type, are borrowed as they are used, and lie apart.
#[inline]
unsafe fn copy(to: &Operand, extents: &[usize], from: Operand) {
    // SAFETY: the caller's promise, and there is something to copy.
    unsafe {
        if count(extents) * to.size == 0 {
        } else if count(extents) <= FEW {
            direct::copy(to, extents, &from);
        } else if TILES {
            tiled::assign(to, extents, &mut [from], None);
        } else {
            Mover::new(to.size, extents, to.strides, from.strides).run(to.address, from.address);
        }
    }
}

/// The tensor whose elements are the value `id`, unless that is the target.
fn copied<'a>(job: &Job<'a, ()>, id: Id) -> Option<&'a Input<()>> {
    job.program.input(id).filter(|input| input.handle.is_some() && !input.is_target)
}

/// Runs a job with at most one fold, at its root, in tiles. False if they do not take it.
fn in_tiles(job: &Job<'_, ()>) -> bool {
    let (program, stage) = (job.program, job.program.stage(job.root));
    let value = if stage.is_some() { program.value(job.root).args()[0] } else { job.root };
    let (mut inputs, mut count, mut in_place) =
        ([const { core::mem::MaybeUninit::uninit() }; FUSED_INPUTS], 0, false);
    for (_, input) in job.inputs() {
        let Some(slot) = inputs.get_mut(count).filter(|_| input.dtype.size() <= MAX_ELEMENT) else {
            return false;
        };
        slot.write(Operand::from(input));
        (count, in_place) = (count + 1, in_place || input.is_target);
    }
    // SAFETY: the loop wrote that many.
    let inputs = unsafe { inputs[..count].assume_init_mut() };
    // A reduction's tiles are finished one by one, while others may still read the target.
    if job.target.dtype.size() > MAX_ELEMENT || in_place && stage.is_some() {
        return false;
    }

    let fused = program.fused.as_ref().filter(|fused| fused.value == value);
    let (fused, allotment) = (fused.map(|fused| Formula::fused(fused, in_place)), &mut None);
    let formula = match fused {
        _ if copied(job, value).is_some() => None,
        Some(fused) if !program.repeats => Some(fused),
        _ => {
            let live = program.needs([value].into_iter().collect(), |_| true);
            let allotment =
                allotment.insert(Allotment::new(program, live, formula::varying(program, &live)));
            let Some(formula) = Formula::stepwise(allotment, value, in_place).or(fused) else {
                return false;
            };
            Some(formula)
        }
    };
    let target = Operand::of(job.target);
    // SAFETY: the job vouches for the operands, the formula is that of its value, and no element
    // is too large.
    unsafe {
        match stage.and_then(|stage| stage.host) {
            Some(folder) => {
                tiled::reduce((&target, &job.target.extents), &job.extents, inputs, formula, folder)
            }
            None => tiled::assign(&target, &job.extents, inputs, formula),
        }
    }
    true
}

// SAFETY: each method writes the target's element at every index, and nothing else.
unsafe impl Space for Host {
    const HOST: Option<()> = Some(());

    fn evaluate(job: &Job<'_, ()>) -> Result<bool> {
        match job.work {
            // SAFETY: the job vouches for both sides, and only the target itself could overlap it.
            Work::Map if let Some(source) = copied(job, job.root) => unsafe {
                copy(&Operand::of(job.target), &job.extents, source.into());
            },
            Work::Map | Work::Reduce(_) if TILES && in_tiles(job) => {}
            Work::Map => rows::run(job, AxisSet::first(MAX_RANK))?,
            Work::Reduce(axes) | Work::Rows(axes) => rows::run(job, axes)?,
        }
        Ok(true)
    }

    #[inline]
    fn copy(_: &'static str, target: &mut Target<'_, ()>, source: Source<'_, ()>) -> Result<()> {
        target.expect_like(&source);
        // SAFETY: both are borrowed, with one type and shape.
        unsafe { copy(&Operand::of(target), &target.extents, Operand::of(&source)) };
        Ok(())
    }

    #[inline]
    fn read(op: &'static str, target: &mut Target<'_, ()>, source: Source<'_, ()>) -> Result<()> {
        Self::copy(op, target, source)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn matmul<T: Number>(
        op: &'static str,
        target: &Region<()>,
        left: &Region<()>,
        right: &Region<()>,
    ) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { matmul::matmul::<T>(op, target, left, right) }
    }

    #[inline]
    fn perform(request: &Request<'_, ()>) -> Result<()> {
        // SAFETY: a request for the host has the loop for its algorithm and its types.
        unsafe { request.host.expect("it is for the host")(request) }
    }
}
