//! Which threads a launch runs, and which indices each one gets.

use super::grid::{Grid, MAX_BLOCKS};
use crate::shape::Extents;
#[cfg(any(target_arch = "nvptx64", test))]
use {super::thread::Position, crate::shape::MAX_RANK};

/// So many blocks fill the largest GPU several times over.
const ENOUGH_BLOCKS: usize = 8192;
/// The most indices that a thread takes by choice. More would save little, and lengthen the last wave.
const TURNS: usize = 8;

/// The threads of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// The body runs once for each index of a shape.
    Each(Extents),
    /// A grid that was given by hand, and is within the limits.
    Given(Grid),
}

impl Work {
    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Each(extents) => extents.contains(&0),
            Self::Given(grid) => grid.blocks().contains(&0),
        }
    }

    /// The grid for a GPU. In a large shape each thread takes several indices, which spreads the cost
    /// of starting it and of the checks that do not change from one index to the next.
    #[inline]
    pub fn grid(&self) -> Grid {
        let (whole, looped) = match self {
            Self::Given(grid) => return *grid,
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

/// Visits the indices of one thread of `Work::grid`. It steps by the size of the grid along `y` and
/// `z`, or at rank 1 along `x`. No extent is zero.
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
        [] => return visit(index),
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
    fn a_large_shape_stays_within_the_limits() {
        for extents in [&[1 << 50][..], &[3, 1 << 33], &[1 << 33, 3], &[1 << 20, 1 << 23, 32]] {
            grid(extents).check("test").unwrap();
        }
        assert_eq!(grid(&[1080, 1920]), Grid::new([60, 135], [32, 8]));
        assert_eq!(grid(&[8192, 8192]), Grid::new([256, 128], [32, 8]));
    }
}
