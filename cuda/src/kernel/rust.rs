//! Runs `#[kernel]` functions on the GPU.

use std::ffi::c_void;

use smallvec::SmallVec;
use tenspan::backend::{Call, Entry, Site, Summing};
use tenspan::kernel::{Grid, Launch};
use tenspan::{Error, Result};

use super::{Arch, Function, Module, launch, ptx};
use crate::storage::{Device, Gpu, Handle, Queue, Shelf, Use};

/// Set to run the code for all GPUs on a Hopper too.
const NO_HOPPER_VARIABLE: &str = "TENSPAN_NO_WGMMA";
/// `core::fmt` takes up to 3 KB for a float, and about 200 bytes for each level of nesting.
const PRINT_STACK: usize = 6 << 10;

struct Loaded {
    /// The address of its entry.
    key: usize,
    function: Function,
    /// The shared memory that its body needs, beside that of its parameters.
    scratch: usize,
}

/// A GPU's Rust kernels.
#[derive(Default)]
struct Entries([Shelf<Loaded>; 31]);

#[inline]
fn loaded<'a>(gpu: &'a Gpu, entry: &'static Entry) -> Result<&'a Loaded> {
    let (shelves, key) = (&gpu.cache::<Entries>().0, std::ptr::from_ref(entry).addr());
    let shelf = &shelves[key % shelves.len()];
    let pick = |it: &'a Loaded| (it.key == key).then_some(it);
    if let Some(loaded) = shelf.iter().find_map(pick) {
        return Ok(loaded);
    }
    let (function, scratch) = load(gpu, entry)?;
    Ok(shelf.find_or_add(pick, || Loaded { key, function, scratch }))
}

#[cold]
fn load(gpu: &Gpu, entry: &Entry) -> Result<(Function, usize)> {
    let refuse = |reason| Error::NoGpuCode { op: entry.name, reason };
    let text = entry.ptx.ok_or(refuse(
        "the kernel's crate has no PTX; call `tenspan_build::Build::new().compile()` in its build.rs",
    ))?;
    let mut found = ptx::find(text, entry.signature).ok_or(refuse(
        "the PTX has no kernel with this signature; only the package's library is built for the \
         GPU, and no `cfg` or feature may hide the kernel there or change its parameters",
    ))?;
    let is_hopper = Arch::of(gpu) == Arch(90) && std::env::var_os(NO_HOPPER_VARIABLE).is_none();
    if found.gains_on_hopper && is_hopper {
        found = ptx::find(entry.hopper_ptx, entry.signature).unwrap_or(found);
    }
    // SAFETY: PTX is text, which the driver checks.
    let module = unsafe { Module::load(gpu, found.module.as_bytes()) }?;
    if found.may_print {
        module.reserve_stack(found.symbol, PRINT_STACK)?;
    }
    Ok((module.function(found.symbol)?, found.scratch))
}

/// # Safety
///
/// As for [`Launch::launch`], and the arguments are the parts of one call.
unsafe fn run(
    entry: &'static Entry,
    memory: &[(Handle, bool)],
    parameters: &[*const c_void],
    grid: &Grid,
    summing: Option<&Summing<'_>>,
) -> Result<()> {
    let op = entry.name;
    // Filled in place, since `collect` would move all of the inline room.
    let mut uses = SmallVec::<[Use; 32]>::new();
    for &(handle, written) in memory {
        uses.push(if written { Use::write(handle) } else { Use::read(handle) });
    }
    // SAFETY: the allocations are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses) }?;
    let Loaded { function, scratch, .. } = loaded(queue.gpu, entry)?;
    let grid = &grid.shared(grid.shared_bytes() + scratch);
    launch::check(op, function, grid)?;
    let partials = summing.map(|summing| queue.scratch(op, summing.bytes)).transpose()?;
    uses.extend(partials.as_ref().map(|partials| Use::write(partials.handle())));
    // SAFETY: `submit` orders the stream and binds the context of the module, which lives as long as
    // the GPU. `load` has matched the PTX with the parameters. The grid is checked, and the second
    // one has the same blocks.
    unsafe {
        queue.submit(op, &uses, |stream| {
            let enqueue = |grid| launch::enqueue(op, function, stream, grid, parameters);
            let Some((summing, partials)) = summing.zip(partials.as_ref()) else {
                return enqueue(grid);
            };
            summing.prepare(partials.address().as_ptr(), false);
            enqueue(grid)?;
            summing.prepare(partials.address().as_ptr(), true);
            enqueue(&summing.finish)
        })
    }
}

// SAFETY: the body runs in one launch of the call's grid, in a step that tracks all of its memory.
unsafe impl Launch for Device {
    const CALLS_THREADS: bool = false;

    #[inline]
    unsafe fn launch(call: &Call<'_, Handle>, _: impl Fn(&Site<'_>) + Sync) -> Result<()> {
        // The rank is a constant here, as long as the call's address goes nowhere else.
        let grid = call.grid()?;
        // SAFETY: the caller's promise.
        unsafe { run(call.entry, call.uses, call.parameters, &grid, call.summing(&grid).as_ref()) }
    }
}
