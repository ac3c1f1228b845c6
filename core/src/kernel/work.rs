//! Which threads a launch runs, and which index each one gets.

use super::grid::{Grid, MAX_BLOCKS};
use crate::Result;
use crate::shape::Extents;
#[cfg(any(target_arch = "nvptx64", test))]
use crate::shape::MAX_RANK;

/// The threads of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// One for each index of a shape.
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

    /// Cuts work that is not empty into grids within CUDA's limits. Each comes with the origin that
    /// its threads add to their position.
    #[inline]
    pub fn for_each_grid(
        &self,
        mut launch: impl FnMut(Grid, [usize; 3]) -> Result<()>,
    ) -> Result<()> {
        let whole = match self {
            Self::Given(grid) => return launch(*grid, [0; 3]),
            Self::Each(extents) => Grid::for_extents(extents),
        };
        let (all, threads, mut first) = (whole.blocks(), whole.threads(), [0; 3]);
        loop {
            let blocks = [0, 1, 2].map(|at| (all[at] - first[at]).min(MAX_BLOCKS[at]));
            launch(Grid::new(blocks, threads), [0, 1, 2].map(|at| first[at] * threads[at]))?;
            let Some(axis) = (0..3).find(|&at| first[at] + blocks[at] < all[at]) else {
                return Ok(());
            };
            first[axis] += blocks[axis];
            first[..axis].fill(0);
        }
    }
}

/// The index of the thread at `[x, y, z]` of `Grid::for_extents`, if it has one.
#[cfg(any(target_arch = "nvptx64", test))]
#[inline(always)]
pub fn index_at(extents: &[usize], [x, y, mut z]: [usize; 3]) -> Option<[usize; MAX_RANK]> {
    let (mut index, mut inside) = ([0; MAX_RANK], true);
    for axis in (0..extents.len()).rev() {
        index[axis] = match extents.len() - axis {
            1 => x,
            2 => y,
            _ if axis == 0 => z,
            _ => {
                let within = z.checked_rem(extents[axis])?;
                z /= extents[axis];
                within
            }
        };
        inside &= index[axis] < extents[axis];
    }
    inside.then_some(index)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::vec::Vec;

    use super::*;

    fn grids(extents: &[usize]) -> Vec<(Grid, [usize; 3])> {
        let mut grids = Vec::new();
        let record = |grid: Grid, origin| {
            grids.push((grid, origin));
            grid.check("test")
        };
        Work::Each(Extents::new(extents).unwrap()).for_each_grid(record).unwrap();
        grids
    }

    #[test]
    fn each_index_goes_to_one_thread() {
        let mut random = fastrand::Rng::with_seed(1);
        for rank in (0..=MAX_RANK).cycle().take(90) {
            let most = [1, 700, 70, 24, 9, 6, 4, 3, 3][rank];
            let extents = Extents::from_fn(rank, |_| random.usize(1..=most));
            let mut seen = HashSet::new();
            for (grid, _) in grids(&extents) {
                let [x, y, z] = [0, 1, 2].map(|at| grid.blocks()[at] * grid.threads()[at]);
                for at in (0..x * y * z).map(|at| [at % x, at / x % y, at / x / y]) {
                    assert!(index_at(&extents, at).is_none_or(|index| seen.insert(index)));
                }
            }
            assert_eq!(seen.len(), extents.iter().product(), "{extents}");
        }
    }

    #[test]
    fn a_shape_beyond_the_limits_takes_several_grids() {
        assert_eq!(grids(&[3, 1 << 23]).len(), 1);
        let origins: Vec<_> = grids(&[70_000, 600_000, 32]).iter().map(|grid| grid.1).collect();
        assert_eq!(origins, [[0, 0, 0], [0, 524_280, 0], [0, 0, 65_535], [0, 524_280, 65_535]]);
    }
}
