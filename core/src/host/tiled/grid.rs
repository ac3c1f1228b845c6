//! A loop nest cut into tiles.

use crate::host::operand::{Index, Operand};
use crate::shape::MAX_RANK;

/// Some of a nest's axes, innermost first.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Order {
    len: usize,
    axes: [u8; MAX_RANK],
}

impl Order {
    pub fn new(axes: impl Iterator<Item = usize>) -> Self {
        let mut order = Self::default();
        for axis in axes {
            order.axes[order.len] = axis as u8;
            order.len += 1;
        }
        order
    }

    /// The axes along which `operand` moves, from the shortest step to the longest.
    pub fn in_memory(operand: &Operand, rank: usize) -> Self {
        let mut order = Self::new((0..rank).rev().filter(|&axis| operand.strides[axis] != 0));
        let step = |&axis: &u8| (operand.strides[usize::from(axis)].unsigned_abs(), !axis);
        order.axes[..order.len].sort_unstable_by_key(step);
        order
    }

    /// `values` for these axes, outermost first, and then `rest`.
    pub fn arrange<T: Copy>(&self, values: &[T; MAX_RANK], rest: T) -> [T; MAX_RANK] {
        let mut arranged = [rest; MAX_RANK];
        arranged.iter_mut().zip(self.iter().rev()).for_each(|(to, axis)| *to = values[axis]);
        arranged
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.axes[..self.len].iter().map(|&axis| axis.into())
    }
}

/// A box in a nest.
#[derive(Clone, Copy)]
pub struct Tile {
    pub origin: Index,
    pub shape: Index,
}

/// The tiles of a nest that has at least one axis and one element.
#[derive(Clone, Copy)]
pub struct Grid {
    pub rank: usize,
    pub extents: Index,
    /// The shape of a whole tile. Those at the far edges are smaller.
    pub block: Index,
    /// The first of the last axes, which together make one run. A tile spans the others in full.
    pub run: usize,
    /// All axes, in the order in which the tiles are numbered.
    pub order: Order,
}

impl Grid {
    /// Tiles of one element, numbered in row-major order.
    pub fn new(extents: &[usize]) -> Self {
        let rank = extents.len().max(1);
        let extents = core::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1));
        let order = Order::new((0..rank).rev());
        Self { rank, extents, block: [1; MAX_RANK], run: rank - 1, order }
    }

    /// The shape of a whole tile.
    pub fn block(&self) -> &[usize] {
        &self.block[..self.rank]
    }

    /// The elements in a whole tile.
    pub fn volume(&self) -> usize {
        self.block.iter().product()
    }

    /// The elements in one run of a tile of this shape.
    pub fn run_len(&self, shape: &Index) -> usize {
        shape[self.run..self.rank].iter().product()
    }

    /// The number of tiles along `axis`.
    pub fn along(&self, axis: usize) -> usize {
        self.extents[axis].div_ceil(self.block[axis])
    }

    /// The number of tiles.
    pub fn count(&self) -> usize {
        (0..self.rank).map(|axis| self.along(axis)).product()
    }

    /// The tile with this number.
    pub fn tile(&self, mut number: usize) -> Tile {
        let mut tile = Tile { origin: [0; MAX_RANK], shape: self.block };
        for axis in self.order.iter().filter(|&axis| self.block[axis] < self.extents[axis]) {
            tile.origin[axis] = number % self.along(axis) * self.block[axis];
            tile.shape[axis] = self.block[axis].min(self.extents[axis] - tile.origin[axis]);
            number /= self.along(axis);
        }
        tile
    }

    /// The tile after `tile`. After the last comes the first.
    pub fn next(&self, mut tile: Tile) -> Tile {
        for axis in self.order.iter() {
            let origin = tile.origin[axis] + self.block[axis];
            tile.origin[axis] = if origin < self.extents[axis] { origin } else { 0 };
            tile.shape[axis] = self.block[axis].min(self.extents[axis] - tile.origin[axis]);
            if tile.origin[axis] != 0 {
                break;
            }
        }
        tile
    }

    /// The first axis in `order` that a tile does not span, and how many of a tile's elements are
    /// neighbours in that order.
    pub fn frontier(&self, order: &Order) -> Option<(usize, usize)> {
        let mut len = 1;
        order.iter().find_map(|axis| {
            len *= self.block[axis];
            (self.block[axis] < self.extents[axis]).then_some((axis, len))
        })
    }

    /// Evens out the tiles along each axis that has only a few, so that the last is no sliver.
    pub fn balance(&mut self) {
        for axis in 0..self.rank {
            if self.along(axis) <= 4 {
                let even = self.extents[axis].div_ceil(self.along(axis));
                let whole = if even > 32 { even.next_multiple_of(32) } else { even };
                self.block[axis] = self.block[axis].min(whole);
            }
        }
    }

    /// Doubles a tile along `axis`, or as much as `capacity` elements allow. False if not at all.
    pub fn grow(&mut self, axis: usize, capacity: usize) -> bool {
        let old = self.block[axis];
        let room = capacity / (self.volume() / old);
        let wanted = self.extents[axis].min(2 * old);
        // Vector loops prefer a multiple of their width.
        let most = if room < 32 { room } else { room / 32 * 32 };
        self.block[axis] = if wanted <= room { wanted } else { old.max(most) };
        self.block[axis] > old
    }
}
