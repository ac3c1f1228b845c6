//! Runs kernels on the host.

use std::any::Any;
use std::boxed::Box;
use std::format;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::string::{String, ToString};

use super::{Team, block};
use crate::kernel::launch::{Call, Launch};
use crate::kernel::parameter::Site;
use crate::kernel::thread::Position;
use crate::kernel::work::Work;
use crate::shape::MAX_RANK;
use crate::{Error, Host, Result};

/// Tiles are arrays on the stack, and a debug build keeps every one apart. Only what is used takes memory.
const TILE_STACK: usize = 256 << 20;

// SAFETY: each way visits each thread once, one at a time, and returns when the last has ended.
unsafe impl Launch for Host {
    const CALLS_THREADS: bool = true;

    #[inline]
    unsafe fn launch(call: &Call<'_, ()>, thread: impl Fn(&Site<'_>) + Sync) -> Result<()> {
        match call.work {
            Work::Summed(extents) if extents.contains(&0) => Ok(()),
            Work::Each(extents) | Work::Summed(extents) => each("thread", &extents, thread),
            Work::Tiles(counts) => tiles(&counts, &thread),
            Work::Given(grid) => block::run(grid, &thread),
        }
        .map_err(|message| Error::Trap { op: call.entry.name, message })
    }
}

/// Visits each tile, on a stack that has room for them.
fn tiles(counts: &[usize], block: &(dyn Fn(&Site<'_>) + Sync)) -> Result<(), String> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(TILE_STACK);
        let worker = builder.spawn_scoped(scope, || each("tile", counts, block));
        let worker = worker.map_err(|error| format!("a system thread did not start: {error}"))?;
        worker.join().map_err(text)?
    })
}

/// Visits the indices of a shape that is not empty, in row-major order.
#[inline]
fn each(unit: &str, extents: &[usize], thread: impl Fn(&Site<'_>)) -> Result<(), String> {
    let wait = |_| unreachable!("a safe kernel has no `Thread`");
    let team = Team { wait: &wait, memory: core::ptr::null_mut() };
    let (last, len) = (extents.len().saturating_sub(1), extents.last().copied().unwrap_or(1));
    let (mut row, mut column) = ([0; MAX_RANK], 0);
    let index = |row: &[usize; MAX_RANK], column| {
        // A store at `last` would put the index in memory, and each thread would wait to load it.
        core::array::from_fn(|axis| if axis == last { column } else { row[axis] })
    };
    catch_unwind(AssertUnwindSafe(|| {
        loop {
            for at in 0..len {
                column = at;
                thread(&Site { index: index(&row, at), position: Position::default(), team });
            }
            let Some(axis) = (0..last).rfind(|&axis| row[axis] + 1 < extents[axis]) else { break };
            row[axis] += 1;
            row[axis + 1..].fill(0);
        }
    }))
    .map_err(|panic| {
        let index = &index(&row, column)[..extents.len()];
        format!("the {unit} of index {index:?} trapped: {}", text(panic))
    })
}

/// The message of a panic.
pub fn text(panic: Box<dyn Any + Send>) -> String {
    match panic.downcast::<String>() {
        Ok(text) => *text,
        Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"a panic").to_string(),
    }
}
