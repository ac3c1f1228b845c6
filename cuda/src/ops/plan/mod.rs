//! Turns an operation into launches. Nothing here needs a GPU.
//!
//! Three templates do all the work. `direct` goes straight through registers, `tile` goes through
//! shared memory, and `reduce` folds long axes. Extents and strides reach them as parameters, so a
//! kernel's text depends only on the program and on a few choices made here.

mod banks;
mod direct;
mod footprint;
mod launch;
mod lines;
mod nest;
mod reduce;
mod search;
mod shape;
#[cfg(test)]
mod tests;
mod tile;

pub(super) use launch::{Base, Code, Launch, WideNest, padded};
pub(super) use nest::{Axis, Nest, Operand};
use smallvec::SmallVec;
use tenspan::backend::{ByteStrides, Reduction};
use tenspan::{DType, Extents, MAX_RANK};

use super::program::{Program, Type};

/// A plan depends on each address only modulo this.
pub(super) const PHASES: usize = 128;
/// With fewer elements a launch costs more than the work, so the plainest kernel serves.
const SMALL: usize = 1 << 16;
/// A result this many times smaller than the input is cheap to permute in a launch of its own.
const SHRINK: usize = 24;

/// All that decides a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Task {
    pub program: Program,
    /// It runs along the axes on which the output's stride is zero.
    pub reduction: Option<Reduction>,
    pub output: Type,
    /// None is zero.
    pub extents: Extents,
    /// The program's inputs, then the output.
    pub operands: SmallVec<[Placement; 4]>,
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

/// A reduction as the kernels name it.
#[derive(Clone)]
struct Reducer {
    name: String,
    total: Type,
    locates: bool,
}

impl Reducer {
    fn new(reduction: Reduction, value: Type, output: Type) -> Self {
        let greatest = matches!(reduction, Reduction::Max | Reduction::ArgMax | Reduction::Any);
        let (name, size) = match reduction {
            Reduction::Sum | Reduction::Mean => {
                (format!("Summing<{value}, {output}, {}>", reduction == Reduction::Mean), 8)
            }
            Reduction::ArgMin | Reduction::ArgMax => (format!("Locating<{value}, {greatest}>"), 16),
            _ => (format!("Extreme<{value}, {greatest}>"), value.size().max(4)),
        };
        let locates = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        Self { name, total: Type::Total { size }, locates }
    }
}

impl Plan {
    pub fn new(task: &Task, multiprocessors: usize) -> Self {
        let mut plan = Self { launches: Vec::new(), scratch: 0, multiprocessors };
        let types = task.program.inputs().chain([Some(task.output)]);
        let mut operands: Vec<_> = (types.zip(&task.operands).enumerate())
            .map(|(index, (ty, it))| (Operand::new(ty, Base::Operand(index), it.phase), it.strides))
            .collect();
        let output = operands.len() - 1;
        let Some(reduction) = task.reduction else {
            plan.elementwise(&task.program, &Nest::new(&task.extents, &operands, output));
            return plan;
        };

        let reducer = Reducer::new(reduction, task.program.expression().0, task.output);
        let (mut steps, mut step) = ([0; MAX_RANK], isize::from(reducer.locates));
        for axis in (0..task.extents.len()).rev().filter(|&axis| operands[output].1[axis] == 0) {
            steps[axis] = step;
            step *= task.extents[axis] as isize;
        }
        operands.insert(output, (Operand::new(None, Base::Zero, 0), steps));
        plan.reduction(&task.program, &reducer, Nest::new(&task.extents, &operands, output + 1));
        plan
    }

    /// The nest is in the output's order.
    fn elementwise(&mut self, program: &Program, nest: &Nest) {
        if let Some(halves) = nest.halves(|_| true) {
            return halves.iter().for_each(|half| self.elementwise(program, half));
        }
        let fast = || {
            direct::vectors(program, nest)
                .or_else(|| tile::plan(program, nest, None, self.multiprocessors))
        };
        let launch = (nest.count() >= SMALL).then(fast).flatten();
        self.launches.push(launch.unwrap_or_else(|| direct::scalars(program, nest)));
    }

    /// The nest is in the output's order, and has the position just before the output.
    fn reduction(&mut self, program: &Program, reducer: &Reducer, nest: Nest) {
        let (output, lead) = (nest.output(), nest.largest_input().unwrap_or(nest.output()));
        let mut read = nest.clone();
        read.follow(lead);
        let kept = || read.axes.iter().filter(|axis| axis.strides[output] != 0);
        let outputs: usize = kept().map(|axis| axis.extent).product();
        let permutes =
            outputs >= SMALL / 16 && !kept().is_sorted_by_key(|axis| axis.strides[output].abs());
        let shrinks = nest.bytes(lead) >= SHRINK * nest.bytes(output);
        if !(permutes && shrinks) && self.folds_in_tiles(program, reducer, nest) {
            return;
        }
        if !permutes {
            return reduce::plan(self, program, reducer, &read);
        }

        // Reduce in the input's order, and permute the far smaller result.
        let ty = read.operands[output].ty.unwrap_or(Type::Scalar(DType::U8));
        let mut second = read.divert(self.reserve(ty, outputs), ty.size());
        second.operands.iter_mut().for_each(|operand| operand.ty = Some(Type::word(ty.size())));
        read.merge();
        let mut written = read.clone();
        written.follow(output);
        if !self.folds_in_tiles(program, reducer, written) {
            reduce::plan(self, program, reducer, &read);
        }
        second.follow(second.output());
        self.elementwise(&Program::copy(Type::word(ty.size())), &second);
    }

    /// Plans a reduction along one short axis, if it is one. The nest is in the output's order.
    fn folds_in_tiles(&mut self, program: &Program, reducer: &Reducer, mut nest: Nest) -> bool {
        if !tile::holds_fold(&nest) {
            return false;
        }
        if let Some(halves) = nest.halves(|axis| axis.strides[nest.output()] != 0) {
            halves.into_iter().for_each(|half| self.reduction(program, reducer, half));
            return true;
        }
        let fold = nest.axes.len() - 1;
        if nest.axes[fold].strides[0] < 0 {
            nest.flip(fold);
        }
        let launch = tile::plan(program, &nest, Some(reducer), self.multiprocessors);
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
