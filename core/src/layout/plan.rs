//! The one planner: it turns a loop nest over several operands into the shortest equivalent one.

use super::ByteStrides;
use crate::shape::{Extents, MAX_RANK};

/// How one operand moves through a loop nest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Walk {
    /// Bytes from the operand's first element to where the loops start.
    pub offset: isize,
    /// Bytes for one step of each loop. Zero where the operand is stretched or reduced into.
    pub strides: ByteStrides,
}

impl Walk {
    /// A walk that starts at the operand's first element.
    #[inline]
    pub const fn new(strides: ByteStrides) -> Self {
        Self { offset: 0, strides }
    }
}

/// Simplifies the loops over `extents` and returns the new extents, outermost first.
///
/// The first walk leads: its strides come out non-negative and falling. Loops of one step are
/// dropped, and neighbours that every walk crosses evenly are merged. The same sets of elements
/// meet, in another order. One element gives rank 0, and no element gives `[0]`.
pub fn simplify(extents: &[usize], walks: &mut [Walk]) -> Extents {
    if extents.contains(&0) {
        walks.fill(Walk::default());
        return Extents::from_fn(1, |_| 0);
    }
    let (mut order, mut rank) = ([0; MAX_RANK], 0);
    for (axis, &extent) in extents.iter().enumerate().filter(|&(_, &extent)| extent > 1) {
        if walks.first().is_some_and(|lead| lead.strides[axis] < 0) {
            for walk in walks.iter_mut() {
                walk.offset += walk.strides[axis] * (extent - 1) as isize;
                walk.strides[axis] = -walk.strides[axis];
            }
        }
        order[rank] = axis;
        rank += 1;
    }
    let order = &mut order[..rank];
    order.sort_unstable_by(|&a, &b| {
        let reach = |axis: usize| walks.iter().map(move |walk| walk.strides[axis].unsigned_abs());
        reach(b).cmp(reach(a)).then(a.cmp(&b))
    });

    // Each merged loop takes the strides of its innermost axis.
    let (mut merged, mut inner, mut loops) = ([0; MAX_RANK], [0; MAX_RANK], 0);
    for &axis in order.iter() {
        let joins = loops > 0
            && walks.iter().all(|walk| {
                walk.strides[axis].checked_mul(extents[axis] as isize)
                    == Some(walk.strides[inner[loops - 1]])
            });
        if !joins {
            merged[loops] = 1;
            loops += 1;
        }
        merged[loops - 1] *= extents[axis];
        inner[loops - 1] = axis;
    }
    for walk in walks {
        let old = walk.strides;
        walk.strides = core::array::from_fn(|at| if at < loops { old[inner[at]] } else { 0 });
    }
    Extents::from_fn(loops, |at| merged[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk(strides: &[isize]) -> Walk {
        Walk::new(core::array::from_fn(|axis| strides.get(axis).copied().unwrap_or(0)))
    }

    #[test]
    fn packed_operands_become_one_loop() {
        let mut walks = [walk(&[48, 7, 16, 4]), walk(&[12, 0, 4, 1])];
        assert_eq!(simplify(&[2, 1, 3, 4], &mut walks), [24]);
        assert_eq!(walks, [walk(&[4]), walk(&[1])]);
    }

    #[test]
    fn channels_first_keeps_three_loops() {
        let mut walks = [walk(&[60, 20, 5, 1]), walk(&[60, 1, 15, 3])];
        assert_eq!(simplify(&[2, 3, 4, 5], &mut walks), [2, 3, 20]);
        assert_eq!(walks, [walk(&[60, 20, 1]), walk(&[60, 1, 3])]);
    }

    #[test]
    fn the_lead_walks_forwards_in_falling_order() {
        let mut walks = [walk(&[-1, 3]), walk(&[4, 1])];
        assert_eq!(simplify(&[3, 4], &mut walks), [4, 3]);
        assert_eq!(walks[0], Walk { offset: -2, ..walk(&[3, 1]) });
        assert_eq!(walks[1], Walk { offset: 8, ..walk(&[1, -4]) });
    }

    #[test]
    fn one_element_and_none() {
        assert_eq!(simplify(&[1, 1], &mut [walk(&[4, 4])]), []);
        assert_eq!(simplify(&[3, 0], &mut [walk(&[4, 4])]), [0]);
    }
}
