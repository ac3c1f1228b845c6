//! Which threads a launch runs, and which indices each one gets.

use super::grid::{Grid, MAX_BLOCKS};
use crate::shape::Extents;
#[cfg(any(target_arch = "nvptx64", test))]
use {super::thread::Position, crate::shape::MAX_RANK};

/// So many blocks fill the largest GPU several times over.
const ENOUGH_BLOCKS: usize = 8192;
/// The most indices that a thread takes by choice. More would save little, and lengthen the last wave.
const TURNS: usize = 8;
/// The threads in a block of a tile kernel, or of one with totals.
pub const THREADS: usize = 256;
/// A kernel with totals has so many blocks, unless a thread would then add more than `SUMMED_TURNS`
/// values in a row. Neither depends on the GPU, so the sums do not.
const SUMMING_BLOCKS: usize = 4096;
const SUMMED_TURNS: usize = 64;

/// The threads of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// The body runs once for each index of a shape.
    Each(Extents),
    /// The same for a kernel with totals, which it writes even if the shape is empty.
    Summed(Extents),
    /// The body runs once for each tile, of which there are so many along each axis.
    Tiles(Extents),
    /// A grid that was given by hand, and is within the limits.
    Given(Grid),
}

impl Work {
    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Each(extents) | Self::Tiles(extents) => extents.contains(&0),
            Self::Summed(_) => false,
            Self::Given(grid) => grid.blocks().contains(&0),
        }
    }

    /// The grid for a GPU. In a large shape each thread takes several indices, which spreads the cost
    /// of starting it and of the checks that do not change from one index to the next.
    #[inline]
    pub fn grid(&self) -> Grid {
        let (whole, looped) = match self {
            Self::Given(grid) => return *grid,
            Self::Summed(extents) => return summing_grid(extents),
            Self::Tiles(counts) => return Grid::new([counts.iter().product()], [THREADS]),
            Self::Each(extents) => (Grid::for_extents(extents), usize::from(extents.len() > 1)),
        };
        let mut blocks = whole.blocks();
        if let turns @ 2.. = blocks.iter().product::<usize>() / ENOUGH_BLOCKS {
            blocks[looped] = blocks[looped].div_ceil(turns.min(TURNS));
        }
        blocks[looped] = blocks[looped].min(MAX_BLOCKS[looped]);
        blocks[2] = blocks[2].min(MAX_BLOCKS[2]);
        Grid::new(blocks, whole.threads())
    }
}

/// As the grid of `Work::Each`, but with whole warps and more indices for each thread.
fn summing_grid(extents: &[usize]) -> Grid {
    if extents.contains(&0) {
        return Grid::new([1], [THREADS]);
    }
    let mut axes = extents.iter().rev().copied();
    let size = [axes.next().unwrap_or(1), axes.next().unwrap_or(1), axes.product()];
    let fitting = |axis: usize, room: usize| size[axis].min(room).next_power_of_two();
    let x = fitting(0, 32);
    let y = fitting(1, THREADS / x);
    let z = fitting(2, (THREADS / (x * y)).min(64));
    let threads = [THREADS / (y * z), y, z];
    let mut blocks = Grid::covering(size, threads).blocks();
    let mut turns = (blocks.iter().product::<usize>() / SUMMING_BLOCKS).clamp(1, SUMMED_TURNS);
    for axis in [2, usize::from(extents.len() > 1)] {
        let taken = turns.min(blocks[axis]);
        (blocks[axis], turns) = (blocks[axis].div_ceil(taken).min(MAX_BLOCKS[axis]), turns / taken);
    }
    Grid::new(blocks, threads)
}

/// The index of the tile that a block takes. Blocks that run side by side take a few rows of tiles
/// column by column, so that the operands of a product stay in the cache.
#[cfg(any(target_arch = "nvptx64", test))]
#[inline(always)]
pub fn tile_of_block(counts: &[usize], block: u32, is_banded: bool) -> [usize; MAX_RANK] {
    const BAND: u32 = 16;
    let (mut index, mut rest, mut outer) = ([0; MAX_RANK], block, counts.len());
    if let (true, [.., rows, columns]) = (is_banded, counts) {
        let (rows, columns) = (*rows as u32, *columns as u32);
        let within = if outer == 2 { rest } else { rest % (rows * columns) };
        let first = within / columns / BAND * BAND;
        let (height, at) = ((rows - first).min(BAND), within - first * columns);
        (outer, rest) = (outer - 2, rest / (rows * columns));
        (index[outer], index[outer + 1]) = ((first + at % height) as usize, (at / height) as usize);
    }
    for axis in (0..outer).rev() {
        let count = counts[axis] as u32;
        index[axis] = if axis == 0 { rest } else { rest % count } as usize;
        rest /= count;
    }
    index
}

/// Visits the indices of one thread of `Work::grid`. It steps by the size of the grid along `y` and
/// `z`, or at rank 1 along `x`.
#[cfg(any(target_arch = "nvptx64", test))]
#[inline(always)]
pub fn for_each_index(
    extents: &[usize],
    position: &Position,
    mut visit: impl FnMut([usize; MAX_RANK]),
) {
    let ([x, y, mut z], mut index) = (position.global(), [0; MAX_RANK]);
    let step = |axis: usize| position.blocks[axis] * position.threads[axis];
    let mut along = |mut index: [usize; MAX_RANK], axis: usize, first: usize, step: usize| {
        index[axis] = first;
        while index[axis] < extents[axis] {
            visit(index);
            index[axis] += step;
        }
    };
    let (outer, width) = match *extents {
        [] if x == 0 => return visit(index),
        [] => return,
        [_] => return along(index, 0, x, step(0)),
        [ref outer @ .., _, width] => (outer, width),
    };
    index[outer.len() + 1] = x;
    while x < width && (outer.is_empty() || z < outer.iter().product()) {
        let mut rest = z;
        for axis in (0..outer.len()).rev() {
            (index[axis], rest) =
                if axis == 0 { (rest, 0) } else { (rest % outer[axis], rest / outer[axis]) };
        }
        along(index, outer.len(), y, step(1));
        if outer.is_empty() {
            break;
        }
        z += step(2);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn grid(extents: &[usize]) -> Grid {
        Work::Each(Extents::new(extents).unwrap()).grid()
    }

    #[test]
    fn each_index_goes_to_one_thread() {
        let mut random = fastrand::Rng::with_seed(1);
        let place = |at: usize, [x, y, _]: [usize; 3]| [at % x, at / x % y, at / x / y];
        for rank in (0..=MAX_RANK).cycle().take(90) {
            let most = [1, 3000, 70, 24, 9, 6, 4, 3, 3][rank];
            let extents = Extents::from_fn(rank, |_| random.usize(1..=most));
            let (mut blocks, threads) = (grid(&extents).blocks(), grid(&extents).threads());
            // Fewer blocks, as a large shape would get.
            for axis in [usize::from(rank > 1), 2] {
                blocks[axis] = random.usize(1..=blocks[axis]);
            }
            let mut seen = HashSet::new();
            for block in (0..blocks.iter().product()).map(|at| place(at, blocks)) {
                for thread in (0..threads.iter().product()).map(|at| place(at, threads)) {
                    for_each_index(
                        &extents,
                        &Position { thread, block, threads, blocks },
                        |index| {
                            assert!(
                                (0..rank).all(|axis| index[axis] < extents[axis])
                                    && seen.insert(index)
                            );
                        },
                    );
                }
            }
            assert_eq!(seen.len(), extents.iter().product::<usize>(), "{extents}");
        }
    }

    #[test]
    fn each_tile_goes_to_one_block() {
        for counts in [&[][..], &[7], &[37, 5], &[1, 9], &[3, 16, 2], &[2, 3, 33, 4]] {
            let blocks = counts.iter().product::<usize>() as u32;
            for is_banded in [false, true] {
                let tiles = (0..blocks).map(|block| tile_of_block(counts, block, is_banded));
                let inside =
                    |index: &[usize; MAX_RANK]| counts.iter().zip(index).all(|(n, at)| at < n);
                assert_eq!(tiles.filter(inside).collect::<HashSet<_>>().len(), blocks as usize);
            }
        }
    }

    #[test]
    fn a_grid_with_totals_has_whole_blocks_and_visits_each_index_once() {
        for extents in
            [&[0, 3][..], &[1], &[700], &[5, 51], &[300, 2, 2], &[9, 3, 70], &[1 << 21, 1]]
        {
            let grid = summing_grid(extents);
            let (blocks, threads, mut visits) = (grid.blocks(), grid.threads(), 0);
            assert_eq!(threads.iter().product::<usize>(), THREADS);
            let place = |at: usize, [x, y, _]: [usize; 3]| [at % x, at / x % y, at / x / y];
            for block in (0..blocks.iter().product()).map(|at| place(at, blocks)) {
                for thread in (0..THREADS).map(|at| place(at, threads)) {
                    let position = Position { thread, block, threads, blocks };
                    for_each_index(extents, &position, |_| visits += 1);
                }
            }
            assert_eq!(visits, extents.iter().product::<usize>(), "{extents:?}");
        }
    }

    #[test]
    fn a_large_shape_stays_within_the_limits() {
        for extents in [&[1 << 50][..], &[3, 1 << 33], &[1 << 33, 3], &[1 << 20, 1 << 23, 32]] {
            grid(extents).check("test").unwrap();
            summing_grid(extents).check("test").unwrap();
        }
        assert_eq!(grid(&[1080, 1920]), Grid::new([60, 135], [32, 8]));
        assert_eq!(grid(&[8192, 8192]), Grid::new([256, 128], [32, 8]));
    }
}
