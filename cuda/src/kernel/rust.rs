//! Runs `#[kernel]` functions on the GPU.

use smallvec::SmallVec;
use tenspan::Result;
use tenspan::backend::{Call, Entry, Site};
use tenspan::kernel::{Grid, Launch};

use super::{Function, Module, launch};
use crate::storage::{Device, Gpu, Handle, Queue, Shelf, Use};

/// A GPU's Rust kernels, by the address of their entry.
#[derive(Default)]
struct Entries([Shelf<(usize, Function)>; 31]);

#[inline]
fn function<'a>(gpu: &'a Gpu, entry: &'static Entry) -> Result<&'a Function> {
    let (shelves, key) = (&gpu.cache::<Entries>().0, std::ptr::from_ref(entry).addr());
    let shelf = &shelves[key % shelves.len()];
    let pick = |it: &'a (usize, Function)| (it.0 == key).then_some(&it.1);
    if let Some(function) = shelf.iter().find_map(pick) {
        return Ok(function);
    }
    let function = load(gpu, entry)?;
    Ok(shelf.find_or_add(pick, || (key, function)))
}

#[cold]
fn load(gpu: &Gpu, entry: &Entry) -> Result<Function> {
    let (ptx, symbol) = entry.code()?;
    // SAFETY: PTX is text, which the driver checks.
    unsafe { Module::load(gpu, ptx.as_bytes()) }?.function(symbol)
}

/// # Safety
///
/// As for [`Launch::launch`], and `grid` is the call's.
unsafe fn run(call: &Call<'_, Handle>, grid: &Grid) -> Result<()> {
    let op = call.entry.name;
    let used = |&(handle, written)| if written { Use::write(handle) } else { Use::read(handle) };
    let uses: SmallVec<[Use; 32]> = call.uses.iter().map(used).collect();
    // SAFETY: the allocations are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses) }?;
    let function = function(queue.gpu, call.entry)?;
    launch::check(op, function, grid)?;
    // SAFETY: `submit` orders the stream and binds the context of the module, which lives as long as
    // the GPU. `Entry::code` has matched the PTX with the parameters, and the grid is checked.
    unsafe {
        queue.submit(op, &uses, |stream| {
            launch::enqueue(op, function, stream, grid, call.parameters)
        })
    }
}

// SAFETY: the grid of the call is launched once, in a step that tracks all of its memory.
unsafe impl Launch for Device {
    #[inline]
    unsafe fn launch(call: &Call<'_, Handle>, _: impl Fn(&Site<'_>) + Sync) -> Result<()> {
        // Here the rank is a constant, which saves most of the grid's divisions.
        let grid = call.grid()?;
        // SAFETY: the caller's promise.
        unsafe { run(call, &grid) }
    }
}
