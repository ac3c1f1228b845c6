//! How a long reduction is cut into vectors, and how threads share them.

use tenspan::backend::Twin;

use super::SMALL;
use super::launch::Access;
use super::nest::{Axis, Nest, Operand, aligned};
use crate::ops::formula::Type;

pub(super) const REDUCE_THREADS: usize = 256;
/// The vectors that a thread asks for in one round, or twice as many where that is cheap.
const REDUCE_UNROLL: usize = 4;
/// The vectors that make a thread worth its start and its place in the tree.
const STEPS: usize = 32;
/// The most threads side by side on a kept axis.
const ACROSS: usize = 32;
/// The fewest neighbouring threads that read neighbouring vectors.
const NEIGHBOURS: usize = 8;
/// Lines that start fewer bytes apart than this are best read by one warp.
const NEAR: usize = 256;
/// With this many blocks for each multiprocessor, the last ones leave the GPU idle only briefly.
const BLOCKS: usize = 16;
/// With fewer than this many, it is not full.
const FEW_BLOCKS: usize = 8;
/// A total that goes through memory should stand for this many bytes.
const BYTES_PER_TOTAL: usize = 4096;
/// More inputs than this keep enough loads in flight with one element of each.
const MANY: usize = 9;
/// A thread starts early, at an aligned address, only if it has at least this many vectors.
const PEEL: usize = 16;
/// Rounds are twice as long if there are at least `LONG` lines, of at most `WIDEST` elements a vector.
const LONG: usize = 256;
const WIDEST: usize = 4;

/// The loops as lines: the vectors that a group's threads read side by side.
pub(super) struct Lines {
    /// Whether the inner axis is reduced.
    pub along: bool,
    pub vector: usize,
    pub across: usize,
    pub unroll: usize,
    /// The outputs of a group.
    pub width: usize,
    /// The elements of the innermost stretch.
    pub length: usize,
    /// Whether that stretch is cut along the first kept axis, and not the first reduced one.
    pub cut_kept: bool,
    /// The input by whose misalignment threads start early.
    pub peeled: Option<usize>,
    /// A group's threads take lines a multiple of this apart, which are aligned alike.
    period: usize,
    /// Whether a line is short, and the next group's lies nearer than this group's next.
    pub has_neighbours: bool,
    pub column: Axis,
    pub row: Axis,
    pub kept: Vec<Axis>,
    pub reduced: Vec<Axis>,
}

impl Lines {
    pub fn new(nest: &Nest, twin: Twin) -> Self {
        let (output, unit) = (nest.output(), Axis::unit(nest.operands.len()));
        let (mut reduced, kept): (Vec<_>, Vec<_>) =
            nest.axes.iter().cloned().partition(|axis| axis.strides[output] == 0);
        if reduced.is_empty() {
            reduced.push(unit.clone());
        }
        let inner = nest.axes.first().unwrap_or(&unit).clone();
        let (along, length) = (inner.strides[output] == 0, inner.extent);
        let inputs = &nest.operands[..output];
        let scalars = inputs.iter().all(|operand| operand.ty.is_none_or(Type::is_scalar));
        let widest = inputs.iter().map(Operand::size).max().filter(|&size| size > 0).unwrap_or(8);
        let full = match 16 / widest {
            _ if !scalars || nest.count() < SMALL || inputs.len() > MANY => 1,
            // Each element of a vector has a total of its own, and these are large.
            full if twin.total_bytes > 8 && !along => full.min(4),
            full => full,
        };
        let (column, row) = if along { (unit, inner) } else { (inner, unit) };
        let (vector, across, width) = (full.min(length.next_power_of_two()), 1, 1);
        let (unroll, cut_kept, peeled, period) = (REDUCE_UNROLL, false, None, 1);
        #[rustfmt::skip]
        let mut lines = Self {
            along, vector, across, unroll, width, length, cut_kept, peeled, period, column, row, kept, reduced,
            has_neighbours: false,
        };
        if along {
            lines.cut_rows(nest);
        } else if !lines.join_rows(nest, full) {
            lines.cut_columns(nest);
        }
        let plain = inputs.len() == 2 && (!scalars || lines.access(nest, 0) == Access::Packed);
        if plain && lines.vector <= WIDEST && lines.steps() >= LONG {
            lines.unroll *= 2;
        }
        if inputs.len() > MANY || widest > 16 {
            lines.unroll = 1;
        }
        lines
    }

    fn cut_rows(&mut self, nest: &Nest) {
        self.reduced[0] = self.row.grouped(self.vector);
        self.peel(nest);
        self.period = if self.steps() >= PEEL * NEIGHBOURS { NEIGHBOURS } else { 1 };
    }

    /// Starts a long reduced stretch early, which may add a line to it.
    fn peel(&mut self, nest: &Nest) {
        self.peeled = self.misaligned(nest).filter(|_| self.steps() >= PEEL);
        self.reduced[0].extent += usize::from(self.peeled.is_some());
    }

    /// Reads on from each row into the next, if rows are adjacent and no whole vectors.
    fn join_rows(&mut self, nest: &Nest, vector: usize) -> bool {
        let (lead, length) = (nest.largest_input().unwrap_or(nest.output()), self.length);
        let rows = vector >> length.trailing_zeros().min(vector.ilog2());
        let (across, next) = (rows * length / vector, &self.reduced[0]);
        let adjacent = next.strides[lead] == self.column.grouped(length).strides[lead];
        let worthwhile = next.extent >= rows * if length < 4 * vector { 1 } else { PEEL };
        if rows == 1 || !adjacent || across > REDUCE_THREADS || !worthwhile {
            return false;
        }
        (self.vector, self.across, self.width) = (vector, across, length);
        (self.length, self.row) = (length * next.extent, next.clone());
        self.reduced[0] = self.row.grouped(rows);
        self.kept.remove(0);
        self.peel(nest);
        true
    }

    fn cut_columns(&mut self, nest: &Nest) {
        let steps = self.steps();
        self.cut_kept = true;
        self.kept[0] = self.column.grouped(self.vector);
        if let Some(input) = self.misaligned(nest) {
            let bytes = self.vector * nest.operands[input].size();
            let period =
                bytes >> (self.reduced[0].strides[input] as usize | bytes).trailing_zeros();
            if steps >= PEEL * period && self.length >= NEIGHBOURS * self.vector {
                (self.peeled, self.period) = (Some(input), period);
            }
        }
        // Narrow lines spread small work over more blocks.
        let most = match self.vector {
            1 => (REDUCE_THREADS * REDUCE_UNROLL / steps).clamp(4, ACROSS),
            _ => ACROSS.min(REDUCE_THREADS / self.period),
        };
        let (spare, vectors) =
            (usize::from(self.peeled.is_some()), self.length.div_ceil(self.vector));
        let pieces = vectors.div_ceil(most - spare);
        let used = if pieces < 8 { vectors.div_ceil(pieces) } else { most - spare };
        (self.across, self.width) = (used + spare, used * self.vector);
        self.kept[0] = self.column.grouped(self.width);
        if let (Some(lead), Some(next), 1) = (nest.largest_input(), self.kept.get(1), pieces) {
            let reach = |axis: &Axis| axis.strides[lead].unsigned_abs();
            self.has_neighbours = reach(next) < reach(&self.reduced[0]).min(NEAR);
        }
    }

    /// The only input that moves within a vector, if it is misaligned and nothing else is reduced.
    fn misaligned(&self, nest: &Nest) -> Option<usize> {
        let moves =
            |&input: &usize| self.column.strides[input] != 0 || self.row.strides[input] != 0;
        let mut moving = (0..nest.output()).filter(moves);
        let input = moving.next().filter(|_| moving.next().is_none() && self.reduced.len() == 1)?;
        (self.access(nest, input) == Access::Shifted).then_some(input)
    }

    /// The elements that one line passes in the innermost stretch.
    pub fn advance(&self) -> usize {
        if self.cut_kept { self.width } else { self.across * self.vector }
    }

    fn steps(&self) -> usize {
        self.reduced.iter().map(|axis| axis.extent).product()
    }

    pub fn access(&self, nest: &Nest, input: usize) -> Access {
        let operand = &nest.operands[input];
        let (size, bytes) = (operand.size() as isize, operand.size() * self.vector);
        let (column, row) = (self.column.strides[input], self.row.strides[input]);
        let adjacent = match self.along {
            true => row == size,
            false => column == size && (self.cut_kept || row == size * self.width as isize),
        };
        let axes = self.kept.iter().chain(&self.reduced);
        match operand.ty {
            None => Access::Counter,
            _ if self.vector == 1 => Access::Scattered,
            _ if column == 0 && row == 0 => Access::Same,
            _ if self.peeled == Some(input) => Access::Packed,
            _ if adjacent && aligned(operand.phase(), axes, input, bytes) => Access::Packed,
            _ if adjacent && bytes >= 4 => Access::Shifted,
            _ => Access::Scattered,
        }
    }
}

/// How the lines are shared out.
pub(super) struct Division {
    /// The threads of a group that take different lines.
    pub down: usize,
    /// The groups in a block.
    pub groups: usize,
    pub blocks: usize,
    /// The blocks that share each group's lines.
    pub splits: usize,
}

impl Division {
    pub fn new(lines: &Lines, multiprocessors: usize, may_split: bool) -> Self {
        let kept: usize = lines.kept.iter().map(|axis| axis.extent).product();
        let (steps, most) = (lines.steps(), REDUCE_THREADS / lines.across);
        let unroll = lines.unroll;
        // Threads take fewer rounds where there would be too few of them to fill the GPU.
        let full = multiprocessors * FEW_BLOCKS * most * unroll;
        let batch = unroll * (kept.saturating_mul(steps) / full).clamp(1, STEPS / unroll);
        // Narrow elements take more instructions, so a short row goes to fewer threads.
        let neighbours = NEIGHBOURS / if lines.along { lines.vector.div_ceil(WIDEST) } else { 1 };
        let least = neighbours.div_ceil(lines.across).min(steps.div_ceil(unroll));
        let wanted = steps.div_ceil(batch).max(least);
        // Neighbouring groups need room in the block.
        let room =
            if lines.has_neighbours { NEIGHBOURS.min(most / 4).max(most / kept) } else { most };
        let wanted = wanted.min(room);
        // Of the counts near that, the one that leaves the fewest loads of the last round idle.
        let counts = (1..=most / lines.period).map(|count| count * lines.period);
        let near = wanted.clamp(lines.period, most / lines.period * lines.period);
        let counts = counts.filter(|count| (near..=near + near / 2).contains(count));
        let down = counts.min_by_key(|down| steps.next_multiple_of(down * unroll));
        let down = down.unwrap_or(near.next_multiple_of(lines.period));
        let (groups, rounds) = (most / down, steps.div_ceil(down * unroll));
        let blocks = kept.div_ceil(groups);

        let cheap = steps * lines.across * 16 / (lines.width * BYTES_PER_TOTAL);
        let wanted = (multiprocessors * BLOCKS / blocks).min(cheap);
        let wanted = wanted.max(multiprocessors * FEW_BLOCKS / blocks);
        let splits = if may_split { wanted.min(rounds / (batch / unroll).max(2)) } else { 1 };
        Self { down, groups, blocks, splits: rounds.div_ceil(rounds.div_ceil(splits.max(1))) }
    }
}
