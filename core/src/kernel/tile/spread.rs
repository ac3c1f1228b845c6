//! Which thread of a block holds which element of a tile.
//!
//! The shape alone decides, so a cast moves nothing. The rows' threads depend only on the number of
//! rows, so neither does a reduction of each row that is then broadcast.
//!
//! | rows | a thread holds |
//! |---|---|
//! | up to 8 | runs of up to 8 neighbours in one row, which load as vectors |
//! | 16 or more | pairs in every eighth row, as tensor cores want them; a warp has 16 rows |
//!
//! A tile that is too small for the block is held several times over.

// The CPU needs only the order in which a reduction combines values.
#![cfg_attr(not(target_arch = "nvptx64"), allow(dead_code))]

use crate::Dim;
use crate::kernel::thread::WARP;
use crate::kernel::work::THREADS;

/// The most values that a thread holds of one tile.
pub const MAX_SLOTS: usize = 256;
pub const LANE_BITS: u32 = WARP.ilog2();
const THREAD_BITS: u32 = THREADS.ilog2();

/// The extent of a tile's axis. It is 1 for one that the rules refuse, so that they give the only error.
pub const fn extent<D: Dim>() -> u32 {
    match D::STATIC {
        Some(extent @ 1..=0x4000_0000) => 1 << extent.ilog2(),
        Some(0) | None => 1,
        Some(_) => 1 << 30,
    }
}

/// Where the bits of an index along one axis come from. From the lowest up, so many are those of the
/// slot's number, then of the lane's, the slot's, the warp's, and the slot's again.
#[derive(Clone, Copy, Debug)]
pub struct Along {
    pub low: u32,
    pub lanes: u32,
    pub middle: u32,
    pub warps: u32,
    pub high: u32,
    /// Where `lanes` and `warps` start in the thread's number.
    pub first_lane: u32,
    pub first_warp: u32,
}

#[inline(always)]
const fn field(number: u32, first: u32, count: u32) -> u32 {
    number >> first & ((1 << count) - 1)
}

const fn least(a: u32, b: u32) -> u32 {
    if a < b { a } else { b }
}

impl Along {
    /// An axis of extent 1.
    pub const UNIT: Self =
        Self { low: 0, lanes: 0, middle: 0, warps: 0, high: 0, first_lane: 0, first_warp: 0 };

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.slot_bits() + self.lanes + self.warps
    }

    #[inline(always)]
    pub const fn slot_bits(self) -> u32 {
        self.low + self.middle + self.high
    }

    #[inline(always)]
    pub const fn slots(self) -> usize {
        1 << self.slot_bits()
    }

    /// The part of an index that is due to the slot.
    #[inline(always)]
    pub const fn of_slot(self, slot: usize) -> u32 {
        let (slot, inner) = (slot as u32, self.low + self.middle);
        field(slot, 0, self.low)
            | field(slot, self.low, self.middle) << (self.low + self.lanes)
            | slot >> inner << (inner + self.lanes + self.warps)
    }

    /// The part of an index that is due to the thread.
    #[inline(always)]
    pub const fn of_thread(self, thread: u32) -> u32 {
        field(thread, self.first_lane, self.lanes) << self.low
            | field(thread, self.first_warp, self.warps) << (self.low + self.lanes + self.middle)
    }

    /// Numbers the threads that differ along this axis, with no gaps.
    #[inline(always)]
    pub const fn rank_of(self, thread: u32) -> u32 {
        field(thread, self.first_lane, self.lanes)
            | field(thread, self.first_warp, self.warps) << self.lanes
    }

    /// The bits of a thread's number that give these bits of an index.
    pub const fn thread_bits(self, index: u32) -> u32 {
        field(index, self.low, self.lanes) << self.first_lane
            | field(index, self.low + self.lanes + self.middle, self.warps) << self.first_warp
    }

    /// How many of a slot's bits a reduction has used up when it comes to the lanes, and to the
    /// warps. It is cheaper to take all of them first, but only `is_ordered` keeps the elements' order.
    pub const fn folded_before(self, is_ordered: bool) -> [u32; 2] {
        if is_ordered { [self.low, self.low + self.middle] } else { [self.slot_bits(); 2] }
    }

    pub const fn equals(self, other: Self) -> bool {
        let is_alike =
            self.low == other.low && self.middle == other.middle && self.high == other.high;
        is_alike
            && (self.lanes == other.lanes
                && (self.lanes == 0 || self.first_lane == other.first_lane))
            && (self.warps == other.warps
                && (self.warps == 0 || self.first_warp == other.first_warp))
    }
}

/// The rows and the columns. A thread's slots are numbered row by row.
#[derive(Clone, Copy, Debug)]
pub struct Spread(pub [Along; 2]);

impl Spread {
    pub const fn of([rows, columns]: [u32; 2]) -> Self {
        let (rows, columns, all_warps) = (rows.ilog2(), columns.ilog2(), THREAD_BITS - LANE_BITS);
        let base = Along { first_warp: LANE_BITS, ..Along::UNIT };
        if rows <= all_warps {
            let low = least(3, columns.saturating_sub(THREAD_BITS - rows));
            let lanes = least(LANE_BITS, columns - low);
            let warps = least(all_warps - rows, columns - low - lanes);
            return Self([
                Along { warps: rows, first_warp: THREAD_BITS - rows, ..base },
                Along { low, lanes, warps, high: columns - low - lanes - warps, ..base },
            ]);
        }
        let (row_warps, low) = (least(all_warps, rows - 4), least(1, columns));
        let lanes = least(2, columns - low);
        let warps = least(all_warps - row_warps, columns - low - lanes);
        let (middle, first_warp) = (columns - low - lanes - warps, LANE_BITS + row_warps);
        Self([
            Along {
                lanes: 3,
                first_lane: 2,
                middle: 1,
                warps: row_warps,
                high: rows - 4 - row_warps,
                ..base
            },
            Along { low, lanes, middle, warps, first_warp, ..base },
        ])
    }

    #[inline(always)]
    pub const fn slots(self) -> usize {
        self.0[0].slots() * self.0[1].slots()
    }

    pub const fn extents(self) -> [u32; 2] {
        [1 << self.0[0].bits(), 1 << self.0[1].bits()]
    }

    /// Whether this is how tensor cores hold a result.
    pub const fn suits_tensor_cores(self) -> bool {
        self.0[0].lanes == 3 && self.0[1].lanes == 2
    }

    /// A slot's number along each axis.
    #[inline(always)]
    pub const fn split(self, slot: usize) -> [usize; 2] {
        [slot / self.0[1].slots(), slot % self.0[1].slots()]
    }

    /// The inverse of `split`. An axis of extent 1 takes any number.
    #[inline(always)]
    pub const fn join(self, [row, column]: [usize; 2]) -> usize {
        row % self.0[0].slots() * self.0[1].slots() + column % self.0[1].slots()
    }

    #[inline(always)]
    pub const fn of_slot(self, slot: usize) -> [u32; 2] {
        let [row, column] = self.split(slot);
        [self.0[0].of_slot(row), self.0[1].of_slot(column)]
    }

    #[inline(always)]
    pub const fn of_thread(self, thread: u32) -> [u32; 2] {
        [self.0[0].of_thread(thread), self.0[1].of_thread(thread)]
    }

    /// The bits in which the numbers of threads with the same elements differ.
    pub const fn idle_bits(self) -> u32 {
        (THREADS as u32 - 1) & !self.0[0].thread_bits(!0) & !self.0[1].thread_bits(!0)
    }

    /// What a reduction along `axis` leaves.
    pub const fn folded(mut self, axis: usize) -> Self {
        self.0[axis] = Along::UNIT;
        self
    }

    /// Whether each thread already holds all that it needs when this tile is stretched to `to`.
    pub const fn serves(self, to: Self) -> bool {
        let [rows, columns] = self.0;
        (rows.bits() == 0 || rows.equals(to.0[0]))
            && (columns.bits() == 0 || columns.equals(to.0[1]))
    }
}

#[cfg(test)]
mod tests {
    use std::vec;

    use super::*;

    fn shapes() -> impl Iterator<Item = [u32; 2]> {
        (0..=13).flat_map(|rows| (0..=16 - rows).map(move |columns| [1 << rows, 1 << columns]))
    }

    #[test]
    fn each_element_has_one_first_holder() {
        for extents in shapes() {
            let (spread, mut holders) =
                (Spread::of(extents), vec![0; (extents[0] * extents[1]) as usize]);
            assert_eq!(spread.extents(), extents);
            for thread in (0..THREADS as u32).filter(|thread| thread & spread.idle_bits() == 0) {
                for slot in 0..spread.slots() {
                    let ([row, column], [down, right]) =
                        (spread.of_thread(thread), spread.of_slot(slot));
                    assert_eq!((row & down, column & right), (0, 0));
                    holders[((row + down) * extents[1] + column + right) as usize] += 1;
                }
            }
            assert!(holders.iter().all(|&count| count == 1), "{extents:?}");
        }
    }

    #[test]
    fn the_stated_limit_is_the_limit_on_slots() {
        for [rows, columns] in shapes().chain([[1, 1 << 17], [512, 256], [1 << 14, 1]]) {
            let counted = rows * if rows >= 16 { columns.max(8) } else { columns };
            let fits = Spread::of([rows, columns]).slots() <= MAX_SLOTS;
            assert!(fits || counted > 1 << 16, "{rows} x {columns}");
        }
    }

    #[test]
    fn the_totals_of_rows_broadcast_with_no_exchange() {
        for [rows, columns] in shapes() {
            let (whole, totals) = (Spread::of([rows, columns]), Spread::of([rows, 1]));
            assert!(whole.folded(1).serves(totals) && totals.serves(whole), "{rows} x {columns}");
        }
    }
}
