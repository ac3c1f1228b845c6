//! Plans for `reduce.cuh`.

use tenspan::{Element, MAX_RANK};

use super::launch::{Access, Code, Divisor, Launch, WideNest, padded};
use super::lines::{Division, Lines, REDUCE_THREADS};
use super::nest::{Axis, Nest, Operand};
use super::{Base, Folding, Plan};
use crate::ops::formula::{Formula, Type};

/// `Loops` in `reduce.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Loops {
    kept: WideNest,
    reduced: WideNest,
    count: u64,
    length: u64,
    kept_advance: u32,
    reduced_advance: u32,
    split_stride: u64,
    across: Divisor,
    down: Divisor,
    beside: Divisor,
    width: Divisor,
    groups: u32,
    cells: u32,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Record {
    column: i64,
    row: i64,
    kept: [i64; MAX_RANK],
    reduced: [i64; MAX_RANK],
}

/// Adds one launch, or two if the outputs are too few to fill the GPU. The nest is in the order of
/// its largest input, and has the position just before the output.
pub(super) fn plan(plan: &mut Plan, formula: &Formula, folding: &Folding, nest: &Nest) {
    let output = nest.output();
    let ty = nest.operands[output].ty.expect("an output is memory");
    let reduced = nest.axes.iter().filter(|axis| axis.strides[output] == 0);
    let count: usize = reduced.map(|axis| axis.extent).product();
    let division = Division::new(&Lines::new(nest, folding.twin), plan.multiprocessors, true);
    let pass = Pass { formula, folding, output: ty, count };
    if division.splits == 1 {
        return plan.launches.push(pass.launch(nest, &division, 0));
    }

    // The longer axis of the totals is the inner one, so that the second pass reads whole lines.
    let (mut first, outputs, size) = (nest.clone(), nest.count() / count, folding.total().size());
    let totals = plan.reserve(folding.total(), outputs * division.splits);
    let (stride, split_stride) = if outputs < division.splits {
        (size * division.splits, size)
    } else {
        (size, size * outputs)
    };
    let mut second = first.divert(totals, stride);
    plan.launches.push(pass.launch(&first, &division, split_stride));

    second
        .axes
        .push(Axis { extent: division.splits, strides: [split_stride as isize, 0][..].into() });
    second.axes.iter_mut().for_each(|axis| axis.strides.insert(1, 0));
    second.operands.insert(1, Operand::new(None, Base::Zero, 0));
    second.follow(0);
    let folding = &Folding { name: format!("Finishing<{}>", folding.name), ..*folding };
    let division = Division::new(&Lines::new(&second, folding.twin), plan.multiprocessors, false);
    let pass = Pass { formula: &Formula::copy(folding.total()), folding, ..pass };
    plan.launches.push(pass.launch(&second, &division, 0));
}

struct Pass<'a> {
    formula: &'a Formula,
    folding: &'a Folding,
    output: Type,
    /// The values behind one output.
    count: usize,
}

impl Pass<'_> {
    fn launch(&self, nest: &Nest, division: &Division, split_stride: usize) -> Launch {
        let lines = Lines::new(nest, self.folding.twin);
        let advance = lines.advance() as u32;
        let cells = division.down * if lines.along { 1 } else { lines.advance() };
        let loops = Loops {
            kept: WideNest::new(&lines.kept),
            reduced: WideNest::new(&lines.reduced),
            count: self.count as u64,
            length: lines.length as u64,
            kept_advance: if lines.cut_kept { advance } else { 0 },
            reduced_advance: if lines.cut_kept { 0 } else { advance },
            split_stride: split_stride as u64,
            across: Divisor::new(lines.across),
            down: Divisor::new(division.down),
            beside: Divisor::new(if lines.has_neighbours { division.groups } else { 1 }),
            width: Divisor::new(lines.width),
            groups: division.groups as u32,
            cells: cells as u32,
        };
        let record = |index: usize| Record {
            column: lines.column.strides[index] as i64,
            row: lines.row.strides[index] as i64,
            kept: padded(lines.kept.iter().map(|axis| axis.strides[index] as i64)),
            reduced: padded(lines.reduced.iter().map(|axis| axis.strides[index] as i64)),
        };
        let records: Vec<_> = (0..nest.operands.len()).map(record).collect();
        let accesses: Vec<_> = (0..nest.output() - 1).map(|it| lines.access(nest, it)).collect();
        let in_words =
            lines.vector >= 4 && matches!(accesses[..], [Access::Packed | Access::Shifted]);
        let plain_bytes = in_words && !self.folding.twin.locates && self.formula.passes_bytes();
        // Left alone, the compiler unpacks a whole round at once, and few warps fit. Many totals
        // beside pairs of loads need more registers.
        let resident = match accesses[..] {
            _ if self.folding.twin.total_bytes > 16 => 0,
            [Access::Shifted] if lines.vector > 4 && !lines.along => 3,
            [_] => 4,
            _ => 0,
        };
        let code = (Code::new("reduce.cuh").folding(self.folding, self.output))
            .formula(self.formula, &accesses)
            .define("VECTOR", lines.vector)
            .define("UNROLL", lines.unroll)
            .define("PEELED", lines.peeled.map_or(-1, |input| input as isize))
            .define("PEELED_SIZE", lines.peeled.map_or(1, |input| nest.operands[input].size()))
            .define("RESIDENT", resident)
            .define("PLAIN_BYTES", u8::from(plain_bytes))
            .define("ALONG", lines.along)
            .define("NESTED", lines.reduced.len() > 1)
            .define("WIDE", !nest.is_narrow());
        let grid = (division.blocks, REDUCE_THREADS);
        let mut launch = Launch::new(code, grid, &loops, &records, &nest.operands);
        launch.blocks[1] = division.splits as u32;
        launch.threads =
            (division.groups * division.down * lines.across).next_multiple_of(32) as u32;
        launch.shared =
            ((division.groups * cells * 17).div_ceil(16) * self.folding.total().size()) as u32;
        launch
    }
}
