//! Runs `#[kernel]` functions on the GPU.

use std::ffi::c_void;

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
    let module = unsafe { Module::load(gpu, ptx.as_bytes()) }?;
    if may_print(ptx, symbol) {
        module.reserve_stack(symbol, PRINT_STACK)?;
    }
    module.function(symbol)
}

/// `core::fmt` takes up to 3 KB for a float, and about 200 bytes for each level of nesting.
const PRINT_STACK: usize = 6 << 10;

/// Whether some kernel of `ptx` prints, and this one calls a function.
fn may_print(ptx: &str, symbol: &str) -> bool {
    let code = ptx.split_once(&format!(".entry {symbol}(")).map_or("", |(_, rest)| rest);
    let mut lines = code.lines().take_while(|&line| line != "}").map(str::trim_start);
    ptx.contains("vprintf") && lines.any(|line| line.starts_with("call"))
}

/// # Safety
///
/// As for [`Launch::launch`], and the arguments are the parts of one call.
unsafe fn run(
    entry: &'static Entry,
    memory: &[(Handle, bool)],
    parameters: &[*const c_void],
    grid: &Grid,
) -> Result<()> {
    let op = entry.name;
    // Filled in place, since `collect` would move all of the inline room.
    let mut uses = SmallVec::<[Use; 32]>::new();
    for &(handle, written) in memory {
        uses.push(if written { Use::write(handle) } else { Use::read(handle) });
    }
    // SAFETY: the allocations are alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &uses) }?;
    let function = function(queue.gpu, entry)?;
    launch::check(op, function, grid)?;
    // SAFETY: `submit` orders the stream and binds the context of the module, which lives as long as
    // the GPU. `Entry::code` has matched the PTX with the parameters, and the grid is checked.
    unsafe {
        queue.submit(op, &uses, |stream| launch::enqueue(op, function, stream, grid, parameters))
    }
}

// SAFETY: the grid of the call is launched once, in a step that tracks all of its memory.
unsafe impl Launch for Device {
    #[inline]
    unsafe fn launch(call: &Call<'_, Handle>, _: impl Fn(&Site<'_>) + Sync) -> Result<()> {
        // The rank is a constant here, as long as the call's address goes nowhere else.
        let grid = call.grid()?;
        // SAFETY: the caller's promise.
        unsafe { run(call.entry, call.uses, call.parameters, &grid) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kernel_that_may_print_gets_more_stack() {
        let kernels =
            ".entry recall(\n)\n{\n\tret;\n}\n.entry loud(\n)\n{\n\t}\n\tcall.uni f;\n}\n";
        let ptx = format!(".extern .func vprintf\n{kernels}");
        assert!(may_print(&ptx, "loud"));
        assert!(!may_print(&ptx, "recall") && !may_print(kernels, "loud"));
    }
}
