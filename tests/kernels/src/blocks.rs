//! Kernels whose threads work together.

use tenspan::kernel::{Atomics, DynShared, Grid, Launch, Shared, Thread, WARP};
use tenspan::{Error, Result, Shape, View, ViewMut, kernel, shape};

/// The side of a tile.
pub const TILE: usize = 32;
/// The rows of threads in a block. Each moves several rows of the tile.
pub const ROWS: usize = 8;

/// Writes the transpose of `from` to `to`.
///
/// # Errors
///
/// If the shapes do not fit each other, or `from` has more than two million rows.
pub fn transpose<M: Launch>(
    from: View<f32, shape![_, _], tenspan::RowMajor, M>,
    to: ViewMut<f32, shape![_, _], tenspan::RowMajor, M>,
) -> Result<()> {
    let (height, width) = from.shape();
    if to.shape() != (width, height) {
        let (left, right) = (to.extents().into(), (width, height).extents().into());
        return Err(Error::ShapeMismatch { op: "transpose", left, right });
    }
    let grid = Grid::new([width.div_ceil(TILE), height.div_ceil(TILE)], [TILE, ROWS]);
    // SAFETY: the blocks have the size that the kernel asks for, and the grid has two axes.
    unsafe { transpose_tiles::launch(grid, from, to) }
}

/// Each block turns one tile in shared memory, so that it reads and writes whole rows.
///
/// # Safety
///
/// A block is `[TILE, ROWS]`, and the grid has two axes.
#[kernel]
pub unsafe fn transpose_tiles(
    thread: Thread,
    // The extra column spreads a column of the tile over all banks.
    tile: Shared<f32, shape![{ TILE }, { TILE + 1 }]>,
    from: View<f32, shape![_, _]>,
    mut to: ViewMut<f32, shape![_, _]>,
) {
    let ([x, y, _], [left, top, _]) = (thread.local(), thread.block().map(|at| at * TILE));
    // It changes nothing, and lets the compiler drop the tile's bounds checks.
    let (x, y) = (x % TILE, y % ROWS);
    for step in 0..TILE / ROWS {
        let y = y + step * ROWS;
        if let Some(&value) = from.get([top + y, left + x]) {
            // SAFETY: no other thread has this `y` and `x`.
            unsafe { tile.write([y, x], value) };
        }
    }
    // SAFETY: all threads come here.
    unsafe { thread.barrier() };
    for step in 0..TILE / ROWS {
        let y = y + step * ROWS;
        if let Some(element) = to.get_mut([left + y, top + x]) {
            // SAFETY: all writes came before the barrier.
            *element = unsafe { tile.read([x, y]) };
        }
    }
}

/// Adds `values` to `total`: by shuffles in a warp, through `warps` in a block, and then atomically.
///
/// # Safety
///
/// A block is a row of whole warps.
#[kernel]
pub unsafe fn sum(
    thread: Thread,
    warps: DynShared<i64, shape![_]>,
    values: View<i64, shape![_]>,
    total: Atomics<i64, shape![]>,
) {
    let mut sum = values.get(thread.global()[0]).copied().unwrap_or(0);
    // SAFETY: all threads make each shuffle and the barrier, and each warp writes its own element
    // before it.
    unsafe {
        for distance in [16, 8, 4, 2, 1] {
            sum += thread.shuffle_down(sum, distance);
        }
        if thread.lane() == 0 {
            warps.write(thread.number() / WARP, sum);
        }
        thread.barrier();
        if thread.number() == 0 {
            total.at([]).add((0..thread.threads()[0] / WARP).map(|warp| warps.read(warp)).sum());
        }
    }
}
