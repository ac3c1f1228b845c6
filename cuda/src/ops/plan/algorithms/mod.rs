//! Plans for the algorithms: scans, sorts, and all that follows indices.

mod compress;
mod index;
mod pad;
mod scan;
mod segments;
mod sort;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;
use tenspan::backend::{Algorithm, ByteStrides, Region};
use tenspan::{DType, Element, Extents, MAX_RANK};

use super::launch::{Base, Code, Launch, WideNest, padded};
use super::nest::{Axis, Nest, Operand};
use super::{Chip, PHASES, Plan};
use crate::ops::formula::{Formula, Step, Type};

/// The threads of a block, where a kernel has no reason for another number.
const THREADS: usize = 256;
/// Positions from here on are computed in 64 bits.
const WIDE: usize = (1 << 31) - (1 << 16);

/// All that decides the plan of a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::ops) struct Problem {
    algorithm: Algorithm,
    /// The sources, then the targets.
    arrays: SmallVec<[Array; 4]>,
}

/// A region without its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Array {
    dtype: DType,
    extents: Extents,
    strides: ByteStrides,
    phase: usize,
    number: usize,
}

impl Array {
    fn count(&self) -> usize {
        self.extents.iter().product()
    }

    fn operand(&self) -> Operand {
        let ty =
            if self.dtype.scalar().is_some() { Type::Scalar(self.dtype) } else { Type::word(1) };
        Operand::new(Some(ty), Base::Operand(self.number), self.phase)
    }
}

impl Problem {
    pub fn new<'a, H: 'a>(
        algorithm: Algorithm,
        regions: impl Iterator<Item = &'a Region<H>>,
    ) -> Self {
        let array =
            |(number, &Region { address, dtype, extents, strides, .. }): (_, &Region<H>)| Array {
                dtype,
                extents,
                strides,
                phase: address.addr() % PHASES,
                number,
            };
        Self { algorithm, arrays: regions.enumerate().map(array).collect() }
    }
}

impl Plan {
    /// A `Take` that is given no target only checks its indices.
    pub fn solving(problem: &Problem, chip: &Chip) -> Self {
        let mut plan = Self::empty(chip);
        match (problem.algorithm, &problem.arrays[..]) {
            (Algorithm::Scan { twin, is_exclusive, is_backward }, [items, results]) => {
                let extents = [items.extents[0], items.extents[1], items.extents[2]];
                let scan = scan::Scan::new(twin, [items.operand(), results.operand()], extents);
                plan.scan(&scan::Scan { is_exclusive, is_backward, ..scan });
            }
            (Algorithm::Sort { is_descending, values, positions }, [items, targets @ ..]) => {
                plan.sort(&sort::Sort {
                    items: items.operand(),
                    values: values.then(|| targets[0].operand()),
                    positions: positions.then(|| targets[targets.len() - 1].operand()),
                    rows: items.extents[0],
                    len: items.extents[1],
                    k: targets[0].extents[1],
                    digits: items.dtype.size(),
                    is_descending,
                });
            }
            (Algorithm::Search { is_after }, [sorted, values, results]) => {
                plan.search([sorted, values, results], is_after);
            }
            (Algorithm::Histogram, [values, bins]) => plan.histogram(values, bins),
            (Algorithm::Compress, [mask, values @ .., results, count]) => {
                plan.compress(mask, values.first(), results, count);
            }
            (Algorithm::Take { lookup, .. }, [source, indices, result @ ..]) => {
                plan.take(lookup, source, indices, result.first());
            }
            (Algorithm::Scatter { lookup, twin }, [values, indices, target]) => {
                plan.scatter((lookup, twin), values, indices, target);
            }
            (Algorithm::Segments { twin }, [values, offsets, target]) => {
                plan.segments(twin, values, offsets, target);
            }
            (Algorithm::Runs { twin }, [values, ids, target, count]) => {
                plan.runs(twin, [values, ids, target, count]);
            }
            (Algorithm::Pad { border, before }, [source, result]) => {
                plan.pad(border, &before, source, result);
            }
            (algorithm, arrays) => unreachable!("{algorithm:?} of {} operands", arrays.len()),
        }
        plan
    }
}

/// `Walk` in `walk.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Walk {
    nest: WideNest,
    strides: [[i64; MAX_RANK]; 3],
}

impl Walk {
    /// The axes are innermost first.
    fn new(axes: &[Axis]) -> Self {
        let single = [Axis::unit(0)];
        let axes = if axes.is_empty() { &single } else { axes };
        let of =
            |at| padded(axes.iter().map(|axis| axis.strides.get(at).map_or(0, |&it| it as i64)));
        Self { nest: WideNest::new(axes), strides: std::array::from_fn(of) }
    }

    /// The fewest loops that go through `extents` in row-major order.
    fn in_order(extents: &[usize], strides: &[&[isize]]) -> Self {
        let axis = |at: usize| Axis {
            extent: extents[at],
            strides: strides.iter().map(|it| it[at]).collect(),
        };
        let axes = (0..extents.len()).rev().filter(|&at| extents[at] != 1).map(axis).collect();
        let mut nest = Nest { axes, operands: Vec::new() };
        nest.merge();
        Self::new(&nest.axes)
    }
}

/// `Indices` in `walk.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Indices {
    walk: Walk,
    limit: u64,
}

impl Indices {
    fn new(indices: &Array, limit: usize) -> Self {
        Self { walk: Walk::in_order(&indices.extents, &[&indices.strides]), limit: limit as u64 }
    }
}

/// Stands for a pointer that a kernel does not use.
fn unused() -> Operand {
    Operand::new(None, Base::Zero, 0)
}

fn type_of(operand: &Operand) -> Type {
    operand.ty.expect("it is memory")
}

/// The largest power of two up to `widest` that divides all these numbers.
fn common_power(numbers: impl IntoIterator<Item = usize>, widest: usize) -> usize {
    1 << numbers.into_iter().fold(widest, |all, number| all | number).trailing_zeros()
}

impl Plan {
    /// Adds a launch of blocks of so many threads and bytes of shared memory.
    fn add(
        &mut self,
        code: Code,
        (blocks, threads, shared): (usize, usize, usize),
        header: &impl Element,
        operands: &[Operand],
    ) {
        let launch = Launch::new(code, (blocks, threads), header, &[0u8], operands);
        self.launches.push(Launch { shared: shared as u32, ..launch });
    }

    /// Adds a launch with at least so many threads.
    fn add_threads(
        &mut self,
        code: Code,
        threads: usize,
        header: &impl Element,
        operands: &[Operand],
    ) {
        self.add(code, (threads.div_ceil(THREADS), THREADS, 0), header, operands);
    }

    /// Copies the last of `len` integers to an `i64`.
    fn copy_last(&mut self, mut numbers: Operand, len: usize, count: &Array) {
        let mut formula = Formula::copy(type_of(&numbers));
        formula.push(Step::Cast, Type::Scalar(DType::I64), &[formula.result()]);
        numbers.offset += ((len - 1) * numbers.size()) as isize;
        self.elementwise(
            &formula,
            &Nest { axes: Vec::new(), operands: vec![numbers, count.operand()] },
        );
    }
}
