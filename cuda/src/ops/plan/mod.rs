//! Turns an operation into launches. Nothing here needs a GPU.
//!
//! Four templates run all formulas, and `algorithms` plans the rest. `direct` goes straight through registers, `tile` goes through
//! shared memory, `reduce` folds long axes, and `rows` runs folds inside an expression.
//! Extents and strides reach them as parameters, so a
//! kernel's text depends only on the formula and on a few choices made here.

mod algorithms;
mod banks;
mod direct;
mod footprint;
mod launch;
mod lines;
mod nest;
mod reduce;
mod rows;
mod search;
mod shape;
#[cfg(test)]
mod tests;
mod tile;

pub(super) use algorithms::Problem;
#[cfg(test)]
pub(super) use launch::HEADERS;
pub(super) use launch::{Base, Code, Launch, padded};
use nest::{Nest, Operand};
use smallvec::SmallVec;
use tenspan::backend::{AxisSet, ByteStrides, Twin};
use tenspan::{DType, Extents, MAX_RANK};

use super::codegen::fold_type;
use super::formula::{Formula, Type};

/// A plan depends on each address only modulo this.
pub(super) const PHASES: usize = 128;
/// With fewer elements a launch costs more than the work, so the plainest kernel serves.
const SMALL: usize = 1 << 16;
/// A result this many times smaller than the input is cheap to permute in a launch of its own.
const SHRINK: usize = 24;

/// All that decides a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Task {
    pub formula: Formula,
    pub kind: Kind,
    pub output: Type,
    /// None is zero.
    pub extents: Extents,
    /// The formula's inputs, then the output.
    pub operands: SmallVec<[Placement; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// The formula's result at each index.
    Map,
    /// A fold of that, along the axes on which the output's stride is zero.
    Reduce(Twin),
    /// The formula has folds, which are all along these axes.
    Rows(AxisSet),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Placement {
    pub strides: ByteStrides,
    /// The address modulo [`PHASES`].
    pub phase: usize,
}

/// Launches to queue in order, and the scratch memory that they share.
#[derive(Debug)]
pub(super) struct Plan {
    pub launches: Vec<Launch>,
    pub scratch: usize,
    multiprocessors: usize,
}

/// What the planner knows of a GPU.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chip {
    pub multiprocessors: usize,
    /// The most shared memory of a block.
    pub shared: usize,
    pub has_clusters: bool,
}

/// A reduction as the kernels name it.
#[derive(Clone)]
struct Folding {
    name: String,
    twin: Twin,
}

impl Folding {
    fn total(&self) -> Type {
        Type::Total { size: self.twin.total_bytes }
    }
}

impl Task {
    fn placed_operands(&self) -> Vec<(Operand, ByteStrides)> {
        let types = self.formula.inputs().chain([Some(self.output)]);
        (types.zip(&self.operands).enumerate())
            .map(|(index, (ty, it))| (Operand::new(ty, Base::Operand(index), it.phase), it.strides))
            .collect()
    }
}

impl Plan {
    fn empty(chip: &Chip) -> Self {
        Self { launches: Vec::new(), scratch: 0, multiprocessors: chip.multiprocessors }
    }

    /// `None` for rows whose folds are better run one by one.
    pub fn new(task: &Task, chip: &Chip) -> Option<Self> {
        let mut plan = Self::empty(chip);
        let (mut operands, formula) = (task.placed_operands(), &task.formula);
        let output = operands.len() - 1;
        match task.kind {
            Kind::Map => plan.elementwise(formula, &Nest::new(&task.extents, &operands, output)),
            Kind::Rows(axes) => plan.launches.push(rows::plan(task, axes, chip)?),
            Kind::Reduce(twin) => {
                if let Some(launch) = rows::plan_heavy_fold(task, twin, chip) {
                    plan.launches.push(launch);
                    return Some(plan);
                }
                let name = fold_type(twin, formula[formula.result()].ty, task.output);
                let (mut steps, mut step) = ([0; MAX_RANK], isize::from(twin.locates));
                for axis in
                    (0..task.extents.len()).rev().filter(|&axis| operands[output].1[axis] == 0)
                {
                    steps[axis] = step;
                    step *= task.extents[axis] as isize;
                }
                operands.insert(output, (Operand::new(None, Base::Zero, 0), steps));
                plan.reduction(
                    formula,
                    &Folding { name, twin },
                    Nest::new(&task.extents, &operands, output + 1),
                );
            }
        }
        Some(plan)
    }

    /// The nest is in the output's order.
    fn elementwise(&mut self, formula: &Formula, nest: &Nest) {
        if let Some(halves) = nest.halves(|_| true) {
            return halves.iter().for_each(|half| self.elementwise(formula, half));
        }
        let fast = || {
            direct::vectors(formula, nest)
                .or_else(|| tile::plan(formula, nest, None, self.multiprocessors))
        };
        let launch = (nest.count() >= SMALL).then(fast).flatten();
        self.launches.push(launch.unwrap_or_else(|| direct::scalars(formula, nest)));
    }

    /// The nest is in the output's order, and has the position just before the output.
    fn reduction(&mut self, formula: &Formula, folding: &Folding, nest: Nest) {
        let (output, lead) = (nest.output(), nest.largest_input().unwrap_or(nest.output()));
        let mut read = nest.clone();
        read.follow(lead);
        let kept = || read.axes.iter().filter(|axis| axis.strides[output] != 0);
        let outputs: usize = kept().map(|axis| axis.extent).product();
        let permutes =
            outputs >= SMALL / 16 && !kept().is_sorted_by_key(|axis| axis.strides[output].abs());
        let shrinks = nest.bytes(lead) >= SHRINK * nest.bytes(output);
        if !(permutes && shrinks) && self.folds_in_tiles(formula, folding, nest) {
            return;
        }
        if !permutes {
            return reduce::plan(self, formula, folding, &read);
        }

        // Reduce in the input's order, and permute the far smaller result.
        let ty = read.operands[output].ty.unwrap_or(Type::Scalar(DType::U8));
        let mut second = read.divert(self.reserve(ty, outputs), ty.size());
        second.operands.iter_mut().for_each(|operand| operand.ty = Some(Type::word(ty.size())));
        read.merge();
        let mut written = read.clone();
        written.follow(output);
        if !self.folds_in_tiles(formula, folding, written) {
            reduce::plan(self, formula, folding, &read);
        }
        second.follow(second.output());
        self.elementwise(&Formula::copy(Type::word(ty.size())), &second);
    }

    /// Plans a reduction along one short axis, if it is one. The nest is in the output's order.
    fn folds_in_tiles(&mut self, formula: &Formula, folding: &Folding, mut nest: Nest) -> bool {
        if !tile::holds_fold(&nest) {
            return false;
        }
        if let Some(halves) = nest.halves(|axis| axis.strides[nest.output()] != 0) {
            halves.into_iter().for_each(|half| self.reduction(formula, folding, half));
            return true;
        }
        let fold = nest.axes.len() - 1;
        if nest.axes[fold].strides[0] < 0 {
            nest.flip(fold);
        }
        let launch = tile::plan(formula, &nest, Some(folding), self.multiprocessors);
        launch.map(|launch| self.launches.push(launch)).is_some()
    }

    /// An operand in scratch memory with room for `count` values.
    fn reserve(&mut self, ty: Type, count: usize) -> Operand {
        let mut operand = Operand::new(Some(ty), Base::Scratch, 0);
        operand.offset = self.scratch as isize;
        self.scratch += (ty.size() * count).next_multiple_of(PHASES);
        operand
    }
}
