//! Runs `#[kernel]` functions on the GPU.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use smallvec::SmallVec;
use tenspan::Result;
use tenspan::backend::{Call, Entry, Site};
use tenspan::kernel::Launch;

use super::{Function, Module, launch};
use crate::storage::{Device, Gpu, Handle, Queue, Use};

/// A GPU's Rust kernels, by the address of their entry. A few comparisons beat a hash.
#[derive(Default)]
struct Entries(RwLock<BTreeMap<usize, Function>>);

#[inline]
fn function(gpu: &Gpu, entry: &'static Entry) -> Result<Function> {
    let (entries, key) = (&gpu.cache::<Entries>().0, std::ptr::from_ref(entry).addr());
    if let Some(function) = entries.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
        return Ok(*function);
    }
    let (ptx, symbol) = entry.code()?;
    // SAFETY: PTX is text, which the driver checks.
    let function = unsafe { Module::load(gpu, ptx.as_bytes()) }?.function(symbol)?;
    entries.write().unwrap_or_else(PoisonError::into_inner).insert(key, function);
    Ok(function)
}

/// # Safety
///
/// As for [`Launch::launch`].
unsafe fn run(call: &Call<'_, Handle>) -> Result<()> {
    let op = call.entry.name;
    let used = |&(handle, written)| if written { Use::write(handle) } else { Use::read(handle) };
    let uses: SmallVec<[Use; 32]> = call.uses.iter().map(used).collect();
    // SAFETY: the allocations are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses) }?;
    let (function, grid) = (function(queue.gpu, call.entry)?, call.grid()?);
    launch::check(op, &function, &grid)?;
    // SAFETY: `submit` orders the stream and binds the context of the module, which lives as long as
    // the GPU. `Entry::code` has matched the PTX with the parameters, and the grid is checked.
    unsafe {
        queue.submit(op, &uses, |stream| {
            launch::enqueue(op, &function, stream, &grid, call.parameters)
        })
    }
}

// SAFETY: the grid of the call is launched once, in a step that tracks all of its memory.
unsafe impl Launch for Device {
    #[inline]
    unsafe fn launch(call: &Call<'_, Handle>, _: impl Fn(&Site<'_>) + Sync) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { run(call) }
    }
}
