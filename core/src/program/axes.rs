//! Where the axes of a part of an expression lie among those of the whole.

use crate::layout::ByteStrides;
use crate::shape::MAX_RANK;

/// Some of a program's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AxisSet(u8);

impl AxisSet {
    /// The set of these axes, each of which is below [`MAX_RANK`].
    #[inline(always)]
    pub const fn of(axes: &[usize]) -> Self {
        let (mut bits, mut at) = (0, 0);
        while at < axes.len() {
            bits |= 1 << axes[at];
            at += 1;
        }
        Self(bits)
    }

    /// The first `count` axes.
    pub const fn first(count: usize) -> Self {
        Self(((1u16 << count) - 1) as u8)
    }

    /// Whether `axis` is one of them.
    #[inline(always)]
    pub const fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The axes, in rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MAX_RANK).filter(move |&axis| self.contains(axis))
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis))
    }
}

/// For each axis of a node, the axis of the result that it runs along.
#[derive(Clone, Copy, Debug)]
pub struct AxisMap {
    rank: usize,
    targets: [u8; MAX_RANK],
}

impl AxisMap {
    /// The map of a result of rank `rank` to itself.
    pub const fn identity(rank: usize) -> Self {
        Self { rank, targets: [0, 1, 2, 3, 4, 5, 6, 7] }
    }

    /// The result's axis for `axis` of a node of rank `rank`, which is aligned from the right.
    pub fn target(&self, rank: usize, axis: usize) -> usize {
        self.targets[self.rank - rank + axis].into()
    }

    /// The map for a node's source, where the node's axis `i` is the source's axis `order[i]`.
    pub fn permuted(&self, order: &[usize]) -> Self {
        let mut targets = [0; MAX_RANK];
        for (axis, &source) in order.iter().enumerate() {
            targets[source] = self.target(order.len(), axis) as u8;
        }
        Self { rank: order.len(), targets }
    }

    /// A node's strides along the result's axes. An extent of 1 gets zero, so that it can stretch.
    pub fn spread(&self, extents: &[usize], strides: &[isize]) -> ByteStrides {
        let mut spread = [0; MAX_RANK];
        for axis in (0..extents.len()).filter(|&axis| extents[axis] != 1) {
            spread[self.target(extents.len(), axis)] = strides[axis];
        }
        spread
    }
}
