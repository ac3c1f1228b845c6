//! What the launches of C++ and Rust kernels share.

use std::ffi::c_void;

use tenspan::kernel::Grid;
use tenspan::{Error, Result};

use super::Function;
use crate::driver::RawStream;
use crate::error::During;

/// Holds a grid that has passed [`Grid::check`] to the limits of one kernel on its GPU.
#[inline]
pub(super) fn check(op: &'static str, function: &Function, grid: &Grid) -> Result<()> {
    let check = |what, value, least, most: u32| match most as usize {
        most if value > most => Err(Error::Grid { op, what, value, least, most }),
        _ => Ok(()),
    };
    let threads = grid.threads().iter().product();
    check("threads in a block of this kernel", threads, 1, function.max_threads)?;
    check("bytes of dynamic shared memory", grid.shared_bytes(), 0, function.max_shared)
}

/// # Safety
///
/// As for [`Function::launch_raw`], and the grid has passed [`check`].
#[inline]
pub(super) unsafe fn enqueue(
    op: &'static str,
    function: &Function,
    stream: RawStream,
    grid: &Grid,
    parameters: &[*const c_void],
) -> Result<()> {
    let [blocks, threads] = [grid.blocks(), grid.threads()].map(|size| size.map(|it| it as u32));
    let shared = grid.shared_bytes() as u32;
    // SAFETY: the caller's promise. The checks show that each number fits.
    unsafe { function.launch_raw(stream, blocks, threads, shared, parameters) }.during(op)
}
