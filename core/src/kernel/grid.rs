//! The threads of one launch.

use crate::{Error, Result};

pub(super) const MAX_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MAX_THREADS: [usize; 3] = [1024, 1024, 64];
const MAX_BLOCK: usize = 1024;
/// A block of this size fits however many registers the kernel uses.
const BLOCK: usize = 256;

/// The blocks and threads of a launch, for a kernel in Rust or in C++.
///
/// Sizes have one to three entries, `x` first as in CUDA. The launch holds them to CUDA's limits,
/// on the CPU too. A grid with no block launches nothing.
///
/// ```
/// use tenspan::kernel::Grid;
///
/// assert_eq!(Grid::covering([1920, 1080], [32, 16]), Grid::new([60, 68], [32, 16]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    blocks: [usize; 3],
    threads: [usize; 3],
    shared: usize,
}

impl Grid {
    /// So many blocks of so many threads each.
    #[inline]
    pub fn new<const B: usize, const T: usize>(blocks: [usize; B], threads: [usize; T]) -> Self {
        Self { blocks: padded(blocks), threads: padded(threads), shared: 0 }
    }

    /// The fewest blocks of `threads` that give at least `size` threads along each axis.
    #[inline]
    pub fn covering<const N: usize>(size: [usize; N], threads: [usize; N]) -> Self {
        let blocks: [_; N] = core::array::from_fn(|at| size[at].div_ceil(threads[at].max(1)));
        Self::new(blocks, threads)
    }

    /// Gives each block this many bytes of dynamic shared memory.
    #[inline]
    #[must_use]
    pub fn shared(self, bytes: usize) -> Self {
        Self { shared: bytes, ..self }
    }

    /// The blocks in the grid, as `[x, y, z]`.
    #[inline]
    pub fn blocks(&self) -> [usize; 3] {
        self.blocks
    }

    /// The threads in a block, as `[x, y, z]`.
    #[inline]
    pub fn threads(&self) -> [usize; 3] {
        self.threads
    }

    /// The bytes of dynamic shared memory in a block.
    #[inline]
    pub fn shared_bytes(&self) -> usize {
        self.shared
    }

    /// At least one thread for each index of a shape, which may be beyond the limits. `x` runs
    /// along the last axis, `y` along the one before, and `z` over all the others.
    #[doc(hidden)]
    #[inline]
    pub fn for_extents(extents: &[usize]) -> Self {
        let mut axes = extents.iter().rev().copied();
        let size = [axes.next().unwrap_or(1), axes.next().unwrap_or(1), axes.product()];
        let [width, height, depth] = size.map(|size| size.max(1));
        // The usual shapes get constant blocks, which spares each launch a chain of divisions.
        if width >= BLOCK && height == 1 && depth == 1 {
            return Self::covering(size, [BLOCK, 1, 1]);
        }
        if width >= 32 && height >= BLOCK / 32 {
            return Self::covering(size, [32, BLOCK / 32, 1]);
        }
        // A warp runs along the last axis. What a short axis cannot use goes to the others.
        let x = width.min(32);
        let y = height.min(BLOCK / x);
        let z = depth.min(BLOCK / (x * y)).min(MAX_THREADS[2]);
        Self::covering(size, [width.min((BLOCK / (y * z) / 32 * 32).max(x)), y, z])
    }

    /// Holds the blocks and threads to the limits that all GPUs have.
    #[doc(hidden)]
    #[inline]
    pub fn check(&self, op: &'static str) -> Result<()> {
        let check = |what, value, least, most| match (least..=most).contains(&value) {
            true => Ok(()),
            false => Err(Error::Grid { op, what, value, least, most }),
        };
        let block_axes = ["blocks along x", "blocks along y", "blocks along z"];
        let thread_axes = ["threads along x", "threads along y", "threads along z"];
        for axis in 0..3 {
            check(block_axes[axis], self.blocks[axis], 0, MAX_BLOCKS[axis])?;
            check(thread_axes[axis], self.threads[axis], 1, MAX_THREADS[axis])?;
        }
        check("threads in a block", self.threads.iter().product(), 1, MAX_BLOCK)
    }
}

#[inline]
fn padded<const N: usize>(sizes: [usize; N]) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "a grid has one, two or three axes") };
    core::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
}
