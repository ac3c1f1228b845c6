//! Plans for `reduce.cuh`.

use tenspan::{Element, MAX_RANK};

use super::launch::{Access, Code, Divisor, Launch, WideNest, padded};
use super::nest::{Axis, Nest, Operand, aligned};
use super::{Base, Plan, Reducer, SMALL};
use crate::ops::program::{Program, Type};

const REDUCE_THREADS: usize = 256;
/// The vectors that a thread asks for at once.
const REDUCE_UNROLL: usize = 4;
/// The rounds of loads that make a thread worth its start and its place in the tree.
const ROUNDS: usize = 2;
/// The most threads side by side on a kept axis.
const ACROSS: usize = 32;
/// With this many blocks for each multiprocessor, the last ones leave the GPU idle only briefly.
const BLOCKS: usize = 16;

/// `Loops` in `reduce.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Loops {
    kept: WideNest,
    reduced: WideNest,
    share: u64,
    count: u64,
    length: u64,
    kept_advance: u32,
    reduced_advance: u32,
    split_stride: u64,
    across: Divisor,
    down: Divisor,
    width: Divisor,
    groups: u32,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Record {
    column: i64,
    row: i64,
    kept: [i64; MAX_RANK],
    reduced: [i64; MAX_RANK],
}

/// How the loops are cut into lines: the vectors that a group's threads read side by side.
struct Lines {
    /// Whether the inner axis is reduced.
    along: bool,
    vector: usize,
    across: usize,
    /// The outputs of a group.
    width: usize,
    /// The elements of the innermost stretch.
    length: usize,
    /// Whether that stretch is cut along the first kept axis, and not the first reduced one.
    cut_kept: bool,
    column: Axis,
    row: Axis,
    kept: Vec<Axis>,
    reduced: Vec<Axis>,
}

impl Lines {
    fn new(nest: &Nest, locates: bool) -> Self {
        let (output, unit) = (nest.output(), Axis::unit(nest.operands.len()));
        let (mut reduced, mut kept): (Vec<_>, Vec<_>) =
            nest.axes.iter().cloned().partition(|axis| axis.strides[output] == 0);
        if reduced.is_empty() {
            reduced.push(unit.clone());
        }
        let inner = nest.axes.first().unwrap_or(&unit).clone();
        let along = inner.strides[output] == 0;
        let inputs = &nest.operands[..output];
        let scalars = inputs.iter().all(|operand| operand.ty.is_none_or(Type::is_scalar));
        let widest = inputs.iter().map(Operand::size).max().filter(|&size| size > 0).unwrap_or(8);
        let full = match 16 / widest {
            _ if !scalars || nest.count() < SMALL => 1,
            // Each element of a vector has a total of its own, and these are large.
            full if locates && !along => full.min(4),
            full => full,
        };
        let vector = full.min(inner.extent.next_power_of_two());
        let (length, column, row) = (inner.extent, unit.clone(), unit);
        let (across, width, cut_kept) = (1, 1, false);
        if along {
            reduced[0] = inner.grouped(vector);
            let row = inner;
            return Self {
                along,
                vector,
                across,
                width,
                length,
                cut_kept,
                column,
                row,
                kept,
                reduced,
            };
        }

        let lead = nest.largest_input().unwrap_or(output);
        let follows = reduced[0].strides[lead] == inner.grouped(length).strides[lead];
        let column = inner;
        if follows && length < 4 * full && !length.is_multiple_of(full) && reduced[0].extent >= full
        {
            let rows = full >> length.trailing_zeros();
            let (vector, across, width) = (full, rows * length / full, length);
            let (length, row) = (length * reduced[0].extent, reduced[0].clone());
            reduced[0] = row.grouped(rows);
            kept.remove(0);
            return Self {
                along,
                vector,
                across,
                width,
                length,
                cut_kept,
                column,
                row,
                kept,
                reduced,
            };
        }
        let vectors = length.div_ceil(vector);
        let pieces = vectors.div_ceil(ACROSS);
        let across = if pieces < 8 { vectors.div_ceil(pieces) } else { ACROSS };
        let (width, cut_kept) = (across * vector, true);
        kept[0] = column.grouped(width);
        Self { along, vector, across, width, length, cut_kept, column, row, kept, reduced }
    }

    fn access(&self, nest: &Nest, input: usize) -> Access {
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
            _ if adjacent && aligned(operand.phase(), axes, input, bytes) => Access::Packed,
            _ if adjacent && bytes >= 4 => Access::Shifted,
            _ => Access::Scattered,
        }
    }
}

/// How the lines are shared out.
struct Teams {
    /// The threads of a group that take different lines.
    down: usize,
    /// The groups in a block.
    groups: usize,
    blocks: usize,
    /// The lines of one group in one block.
    share: usize,
    splits: usize,
}

impl Teams {
    fn new(lines: &Lines, multiprocessors: usize, may_split: bool) -> Self {
        let count = |axes: &[Axis]| axes.iter().map(|axis| axis.extent).product::<usize>();
        let (kept, steps, most) =
            (count(&lines.kept), count(&lines.reduced), REDUCE_THREADS / lines.across);
        let crowded =
            kept.saturating_mul(steps) >= multiprocessors * REDUCE_THREADS * 8 * REDUCE_UNROLL;
        let batch = REDUCE_UNROLL * if crowded { ROUNDS } else { 1 };
        // As many threads as have a batch each, and then as few as take no more rounds.
        let groups = most / steps.div_ceil(batch).min(most);
        let rounds = steps.div_ceil(most / groups * REDUCE_UNROLL);
        let down =
            if rounds > ROUNDS { most / groups } else { steps.div_ceil(rounds * REDUCE_UNROLL) };
        let blocks = kept.div_ceil(groups);

        // A total that goes through memory should stand for many values, unless the GPU is idle.
        let cheap = if lines.along { usize::MAX } else { steps / (64 * lines.vector) };
        let wanted =
            (multiprocessors * BLOCKS / blocks).min(cheap).max(multiprocessors * 4 / blocks);
        let splits = if may_split { wanted.min(steps / (down * batch * 2)).max(1) } else { 1 };
        let share = steps.div_ceil(splits).next_multiple_of(down * REDUCE_UNROLL);
        Self { down, groups, blocks, share, splits: steps.div_ceil(share) }
    }
}

/// Adds one launch, or two if the outputs are too few to fill the GPU. The nest is in the order of
/// its largest input, and has the position just before the output.
pub(super) fn plan(plan: &mut Plan, program: &Program, reducer: &Reducer, nest: &Nest) {
    let output = nest.output();
    let ty = nest.operands[output].ty.expect("an output is memory");
    let reduced = nest.axes.iter().filter(|axis| axis.strides[output] == 0);
    let count: usize = reduced.map(|axis| axis.extent).product();
    let teams = Teams::new(&Lines::new(nest, reducer.locates), plan.multiprocessors, true);
    let pass = Pass { program, reducer, output: ty, count };
    if teams.splits == 1 {
        return plan.launches.push(pass.launch(nest, &teams, 0));
    }

    // The longer axis of the totals is the inner one, so that the second pass reads whole lines.
    let (mut first, outputs, size) = (nest.clone(), nest.count() / count, reducer.total.size());
    let totals = plan.reserve(reducer.total, outputs * teams.splits);
    let (stride, split_stride) =
        if outputs < teams.splits { (size * teams.splits, size) } else { (size, size * outputs) };
    let mut second = first.divert(totals, stride);
    plan.launches.push(pass.launch(&first, &teams, split_stride));

    second.axes.push(Axis { extent: teams.splits, strides: [split_stride as isize, 0][..].into() });
    second.axes.iter_mut().for_each(|axis| axis.strides.insert(1, 0));
    second.operands.insert(1, Operand::new(None, Base::Zero, 0));
    second.follow(0);
    let reducer = &Reducer { name: format!("Finishing<{}>", reducer.name), ..*reducer };
    let teams = Teams::new(&Lines::new(&second, false), plan.multiprocessors, false);
    let pass = Pass { program: &Program::copy(reducer.total), reducer, ..pass };
    plan.launches.push(pass.launch(&second, &teams, 0));
}

struct Pass<'a> {
    program: &'a Program,
    reducer: &'a Reducer,
    output: Type,
    /// The values behind one output.
    count: usize,
}

impl Pass<'_> {
    fn launch(&self, nest: &Nest, teams: &Teams, split_stride: usize) -> Launch {
        let lines = Lines::new(nest, self.reducer.locates);
        let advance = (lines.across * lines.vector) as u32;
        let loops = Loops {
            kept: WideNest::new(&lines.kept),
            reduced: WideNest::new(&lines.reduced),
            share: teams.share as u64,
            count: self.count as u64,
            length: lines.length as u64,
            kept_advance: if lines.cut_kept { advance } else { 0 },
            reduced_advance: if lines.cut_kept { 0 } else { advance },
            split_stride: split_stride as u64,
            across: Divisor::new(lines.across),
            down: Divisor::new(teams.down),
            width: Divisor::new(lines.width),
            groups: teams.groups as u32,
        };
        let record = |index: usize| Record {
            column: lines.column.strides[index] as i64,
            row: lines.row.strides[index] as i64,
            kept: padded(lines.kept.iter().map(|axis| axis.strides[index] as i64)),
            reduced: padded(lines.reduced.iter().map(|axis| axis.strides[index] as i64)),
        };
        let records: Vec<_> = (0..nest.operands.len()).map(record).collect();
        let accesses: Vec<_> = (0..nest.output() - 1).map(|it| lines.access(nest, it)).collect();
        let code = (Code::new("reduce.cuh").reducer(self.reducer, self.output))
            .program(self.program, &accesses)
            .define("VECTOR", lines.vector)
            .define("UNROLL", REDUCE_UNROLL)
            .define("ALONG", lines.along)
            .define("NESTED", lines.reduced.len() > 1)
            .define("WIDE", !nest.is_narrow());
        let grid = (teams.blocks, REDUCE_THREADS);
        let mut launch = Launch::new(code, grid, &loops, &records, &nest.operands);
        launch.blocks[1] = teams.splits as u32;
        launch
    }
}
