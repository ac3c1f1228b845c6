//! How the rows of a task lie in memory, and what of them a block keeps in shared memory.

use tenspan::backend::AxisSet;

use super::sharing::Sharing;
use crate::ops::plan::launch::{Access, Base};
use crate::ops::plan::nest::{Axis, Nest, Operand, aligned};
use crate::ops::plan::{Chip, Task};

/// A block stages about this many bytes of its largest operand, where its rows are short.
const STAGED_BYTES: usize = 16 << 10;
/// Rows that lie side by side over fewer bytes than this are staged.
const NARROW: usize = 64;
/// A misaligned row is peeled if it has this many vectors. In a shorter one the edges would dominate.
const PEELED_VECTORS: usize = 12;
/// The bytes of the largest total that is cheap to pass between threads.
pub const LIGHT_TOTAL: usize = 16;

pub struct RowLines {
    /// The inputs, then the output.
    pub nest: Nest,
    /// The axes that tell rows apart and those along a row, innermost first. Neither is empty.
    pub kept: Vec<Axis>,
    pub reduced: Vec<Axis>,
    pub rows: usize,
    pub len: usize,
    /// Whether vectors lie along a row, and not across rows.
    pub along: bool,
    /// Whether the large operands disagree on that.
    crosses: bool,
    /// The most elements in an aligned vector, and the largest size of a large operand's element.
    pub vector: usize,
    pub size: usize,
    /// The operand at whose aligned addresses the vectors of misaligned rows start.
    pub peeled: Option<usize>,
    /// The rows that lie side by side, whose elements take turns in memory.
    pub inner: usize,
    /// Whether a large input can be staged.
    pub is_flat: bool,
    /// The size of each fold's total.
    pub totals: Vec<usize>,
}

/// A block's shared memory.
pub struct SharedLayout {
    /// The totals in each fold's tables, which come first.
    pub cells: usize,
    /// Where each operand is staged, if it is.
    pub homes: Vec<Option<usize>>,
    pub bytes: usize,
    /// The steps on the kept axes that a block takes, and those along a row.
    pub per_block: usize,
    pub segment: usize,
}

impl RowLines {
    pub fn new(task: &Task, axes: AxisSet, totals: Vec<usize>) -> Self {
        let mut operands = task.placed_operands();
        let output = operands.len() - 1;
        // This one moves along exactly the kept axes, so that none of them merges with a row's.
        let mut marker = (Operand::new(None, Base::Zero, 0), operands[output].1);
        axes.iter().for_each(|axis| marker.1[axis] = 0);
        operands.push(marker);
        let mut nest = Nest::new(&task.extents, &operands, output);
        let is_kept = |axis: &Axis| axis.strides[output + 1] != 0;
        let runs_across = |nest: &Nest, operand: usize| {
            let moving = nest.axes.iter().filter(|axis| axis.strides[operand] != 0);
            moving.min_by_key(|axis| axis.strides[operand].abs()).is_some_and(is_kept)
        };
        let is_large = |nest: &Nest, operand: usize| nest.bytes(operand) >= nest.count();
        let large: Vec<_> = (0..=output).filter(|&operand| is_large(&nest, operand)).collect();
        let across: Vec<_> = large.iter().copied().filter(|&it| runs_across(&nest, it)).collect();
        nest.follow(*across.last().or(large.last()).unwrap_or(&output));

        let (mut kept, mut reduced): (Vec<_>, Vec<_>) =
            nest.axes.iter().cloned().partition(is_kept);
        let along = across.is_empty() && !reduced.is_empty() || kept.is_empty();
        let crosses = !across.is_empty() && across.len() < large.len();
        nest.operands.pop();
        for axes in [&mut kept, &mut reduced].into_iter().filter(|axes| axes.is_empty()) {
            axes.push(Axis::unit(output + 1));
        }
        let count = |axes: &[Axis]| axes.iter().map(|axis| axis.extent).product();
        let (rows, len, inner) =
            (count(&kept), count(&reduced), if along { 1 } else { kept[0].extent });
        let size = large.iter().map(|&it| nest.operands[it].size()).max().unwrap_or(4);
        #[rustfmt::skip]
        let mut lines = Self {
            nest, kept, reduced, rows, len, along, crosses, vector: 1, size, peeled: None, inner, is_flat: false, totals,
        };
        let is_fine = |&vector: &usize| {
            let mut adjacent = large.iter().filter(|&&it| lines.is_adjacent(it));
            lines.inner_axis().extent.is_multiple_of(vector)
                && adjacent.all(|&it| lines.is_aligned(it, vector))
        };
        let widest = if crosses { 1 } else { 16 / size };
        lines.vector =
            [16, 8, 4, 2].into_iter().filter(|&it| it <= widest).find(is_fine).unwrap_or(1);
        if along
            && lines.vector < widest
            && lines.reduced.len() == 1
            && len >= PEELED_VECTORS * widest
        {
            lines.peeled = large.iter().copied().rfind(|&it| lines.is_adjacent(it));
            lines.vector = if lines.peeled.is_some() { widest } else { lines.vector };
        }
        lines.is_flat = large.iter().any(|&it| it != output && lines.lies_flat(it, false));
        lines
    }

    /// The axis along which vectors lie.
    pub fn inner_axis(&self) -> &Axis {
        if self.along { &self.reduced[0] } else { &self.kept[0] }
    }

    fn is_adjacent(&self, operand: usize) -> bool {
        self.inner_axis().strides[operand] == self.nest.operands[operand].size() as isize
    }

    fn is_aligned(&self, operand: usize, vector: usize) -> bool {
        let (kept, reduced) =
            (&self.kept[usize::from(!self.along)..], &self.reduced[usize::from(self.along)..]);
        let facts = &self.nest.operands[operand];
        let Some(lead) = self.peeled else {
            let bytes = (vector * facts.size()).min(16);
            return aligned(facts.phase(), kept.iter().chain(reduced), operand, bytes);
        };
        // Each row must start as many elements into a vector as the peeled operand's does.
        let places = |operand: usize| {
            let facts = self.nest.operands[operand];
            let offsets = kept.iter().map(move |axis| axis.strides[operand] as usize);
            offsets.chain([facts.phase()]).map(move |offset| offset / facts.size() % vector)
        };
        places(operand).eq(places(lead))
    }

    /// The most elements of a row that lie outside its vectors.
    pub fn edges(&self, vector: usize) -> usize {
        match self.len % vector {
            _ if self.peeled.is_none() => 0,
            rest if rest + 1 == vector => rest,
            rest => rest + vector,
        }
    }

    /// Whether an operand changes along a row.
    pub fn moves(&self, operand: usize) -> bool {
        self.reduced.iter().any(|axis| axis.strides[operand] != 0)
    }

    pub fn moving_inputs(&self) -> usize {
        (0..self.nest.output()).filter(|&input| self.moves(input)).count()
    }

    /// Whether the output is one fold of each row.
    pub fn is_reduction(&self) -> bool {
        !self.moves(self.nest.output()) && self.totals.len() == 1
    }

    /// Whether a total is as large as a variance's, and so is slow to join.
    pub fn has_heavy_totals(&self) -> bool {
        self.totals.iter().any(|&bytes| bytes > LIGHT_TOTAL)
    }

    /// Whether an operand has about as many elements as the rows have.
    pub fn is_large(&self, operand: usize) -> bool {
        self.moves(operand) && self.nest.bytes(operand) >= self.nest.count()
    }

    /// Whether a block's part of a large operand is one stretch of memory with no gap.
    fn lies_flat(&self, operand: usize, is_one_row: bool) -> bool {
        let (inner, outer) = self.kept.split_at(usize::from(!self.along));
        let outer = if is_one_row { &[] } else { outer };
        let mut pitch = self.nest.operands[operand].size() as isize;
        let mut axes =
            inner.iter().chain(&self.reduced).chain(outer).filter(|axis| axis.extent > 1);
        let is_packed = axes.all(|axis| {
            let follows = axis.strides[operand] == pitch;
            pitch = pitch.wrapping_mul(axis.extent as isize);
            follows
        });
        is_packed && self.reduced.len() == 1 && self.is_large(operand)
    }

    /// Whether reading straight from global memory would take short or scattered accesses.
    pub fn wants_staging(&self) -> bool {
        let bytes = self.vector * self.size;
        let is_short = bytes < 8 || bytes < 16 && self.len * self.size < 4 * NARROW;
        self.is_flat && if self.along { is_short } else { self.inner * self.size < NARROW }
    }

    /// The most neighbouring threads that are worth giving neighbouring rows.
    pub fn widest_across(&self) -> usize {
        if self.crosses { 8 } else { self.inner.next_power_of_two().min(32) }
    }

    /// How a thread reaches its vectors of an operand.
    pub fn access(&self, operand: usize, sharing: &Sharing, layout: &SharedLayout) -> Access {
        let is_output = operand == self.nest.output();
        match self.nest.operands[operand].ty {
            None => Access::Counter,
            _ if layout.homes[operand].is_some() => Access::Staged,
            _ if self.is_adjacent(operand) && self.is_aligned(operand, sharing.vector) => {
                Access::Packed
            }
            Some(ty)
                if self.is_adjacent(operand) && !is_output && sharing.vector * ty.size() >= 4 =>
            {
                Access::Shifted
            }
            _ if self.inner_axis().strides[operand] == 0 && !is_output => Access::Same,
            _ => Access::Scattered,
        }
    }

    pub fn layout(&self, sharing: &Sharing) -> SharedLayout {
        let (teams, output) = (sharing.teams(), self.nest.output());
        let warps = (sharing.team * sharing.across).div_ceil(32);
        let rows = teams * if self.along { 1 } else { sharing.vector };
        let cells = if warps * sharing.cluster > 1 { rows * (warps + sharing.cluster) } else { 0 };
        let mut bytes =
            self.totals.iter().map(|total| (cells * total).next_multiple_of(16)).sum::<usize>();
        let segment = sharing.steps(self).div_ceil(sharing.cluster);
        let turns = (STAGED_BYTES / (teams * self.len * self.size)).max(1);
        let per_block = match sharing.staged && sharing.cluster == 1 && self.peeled.is_none() {
            true => (teams * turns / self.inner).max(1) * self.inner,
            false => teams,
        };

        let mut homes = vec![None; output + 1];
        let lies_flat =
            |&operand: &usize| sharing.staged && self.lies_flat(operand, per_block == 1);
        let is_whole = |&operand: &usize| self.is_aligned(operand, sharing.vector);
        for operand in (0..=output).filter(lies_flat).filter(is_whole) {
            let facts = |operand: usize| {
                (self.nest.operands[operand].size(), self.nest.operands[operand].phase() % 16)
            };
            // A thread writes only where it has read, so an input that lies alike can give its room.
            let is_twin = |&input: &usize| {
                homes[input].is_some()
                    && facts(input) == facts(output)
                    && self.kept.iter().all(|axis| axis.strides[input] == axis.strides[output])
            };
            homes[operand] = match (operand == output).then(|| (0..output).find(is_twin)) {
                Some(_) if sharing.vector > 1 => None,
                Some(Some(twin)) => homes[twin],
                Some(None) | None => {
                    let len = per_block.saturating_mul(segment * sharing.vector * facts(operand).0);
                    let home = bytes;
                    bytes = bytes.saturating_add(len.saturating_add(31) / 16 * 16);
                    Some(home)
                }
            };
        }
        SharedLayout { cells, homes, bytes, per_block, segment }
    }

    /// Whether a block's shared memory fits, and each block of a cluster gets part of the row.
    pub fn fits(&self, sharing: &Sharing, chip: &Chip) -> bool {
        let layout = self.layout(sharing);
        layout.bytes <= chip.shared
            && layout.segment * (sharing.cluster - 1) < sharing.fewest_steps(self)
    }
}
