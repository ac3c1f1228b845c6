//! Reductions and scans on the host. They combine values in the order that a GPU does, so the
//! results have the same bits.

use super::Values;
use crate::kernel::tile::spread::Spread;
use crate::{Dim, Scalar, Unit};

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    /// How many slots lie between neighbours along each axis.
    const STEPS: [usize; 2] = [Self::WIDTH, 1];

    /// Leaves each result at index 0 of the axis. Each step joins the values whose indices differ
    /// in one bit.
    fn fold<const AXIS: usize, const IS_ORDERED: bool>(&mut self, f: impl Fn(T, T) -> T) {
        let along = Spread::of(Self::EXTENTS).0[AXIS];
        let is_early = |bit: &u32| IS_ORDERED || along.thread_bits(1 << bit) == 0;
        let bits = (0..along.bits())
            .filter(is_early)
            .chain((0..along.bits()).filter(|bit| !is_early(bit)));
        let (values, mut joined) = (self.slice_mut(), 0);
        for partner in bits.map(|bit| Self::STEPS[AXIS] << bit) {
            joined |= partner;
            let mut slot = 0;
            while slot < values.len() {
                values[slot] = f(values[slot], values[slot + partner]);
                slot = ((slot | joined) + 1) & !joined;
            }
        }
    }

    /// One value for each row.
    pub fn fold_rows<const IS_ORDERED: bool>(
        mut self,
        f: impl Fn(T, T) -> T,
    ) -> Values<T, R, Unit> {
        self.fold::<1, IS_ORDERED>(f);
        Values::from_fn(|index| self.at(index))
    }

    /// One value for each column.
    pub fn fold_columns<const IS_ORDERED: bool>(
        mut self,
        f: impl Fn(T, T) -> T,
    ) -> Values<T, Unit, C> {
        self.fold::<0, IS_ORDERED>(f);
        Values::from_fn(|index| self.at(index))
    }

    /// Sklansky's scan: the second half of each pair, then of each four, takes in the first half's total.
    pub fn scan<const AXIS: usize>(mut self, f: impl Fn(T, T) -> T) -> Self {
        let (values, step) = (self.slice_mut(), Self::STEPS[AXIS]);
        for half in (0..Self::EXTENTS[AXIS].ilog2()).map(|bit| step << bit) {
            for slot in (0..values.len()).filter(|slot| slot & half != 0) {
                values[slot] = f(values[(slot - half) | (half - step)], values[slot]);
            }
        }
        self
    }
}
