//! Plans for `rows.cuh`.

mod lines;
mod script;
mod sharing;

use lines::{LIGHT_TOTAL, RowLines};
use script::Script;
use sharing::{HELD_WORDS, Sharing};
use tenspan::backend::{AxisSet, Twin};
use tenspan::{Element, MAX_RANK};

use super::launch::{Code, Launch, WideNest, padded};
use super::{Chip, SMALL, Task};
use crate::ops::formula::{Step, Type};

/// The threads on a multiprocessor that have 64 registers each.
const RESIDENT_THREADS: usize = 1024;
const SHORT_ROW: usize = 4096;

/// `Loops` in `rows.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Loops {
    kept: WideNest,
    reduced: WideNest,
    count: u64,
    segment: u64,
    per_block: u64,
}

/// `Operand` in `rows.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Record {
    step: i64,
    kept: [i64; MAX_RANK],
    reduced: [i64; MAX_RANK],
    home: u64,
}

/// A reduction of many short rows whose totals are large, as a variance's are. The other templates
/// would spend most of their time moving totals through shared memory.
pub(super) fn plan_heavy_fold(task: &Task, twin: Twin, chip: &Chip) -> Option<Launch> {
    let output = task.operands.last()?;
    let axes = (0..task.extents.len()).filter(|&axis| output.strides[axis] == 0);
    let len: usize = axes.clone().map(|axis| task.extents[axis]).product();
    let count: usize = task.extents.iter().product();
    if twin.total_bytes <= LIGHT_TOTAL || twin.locates || len > SHORT_ROW || count < SMALL {
        return None;
    }
    let mut task = task.clone();
    task.formula.push(Step::Fold(twin), task.output, &[task.formula.result()]);
    plan(&task, axes.collect(), chip)
}

/// One launch for rows along `axes`, unless a kernel for each fold would be faster.
pub(super) fn plan(task: &Task, axes: AxisSet, chip: &Chip) -> Option<Launch> {
    let formula = &task.formula;
    if !formula.values().all(|(_, value)| matches!(value.ty, Type::Scalar(_))) {
        return None;
    }
    let moves = |operand: usize| axes.iter().any(|axis| task.operands[operand].strides[axis] != 0);
    let script = Script::new(formula, !moves(task.operands.len() - 1), moves);
    let mut lines = RowLines::new(task, axes, script.totals().collect());
    let output = lines.nest.output();
    let words = script.held_words(|input| lines.is_large(input));
    let sharing = Sharing::new(&lines, words, chip)?;
    if lines.is_reduction() && !sharing.holds {
        return None;
    }

    let layout = lines.layout(&sharing);
    let mut accesses: Vec<_> = (0..=output).map(|it| lines.access(it, &sharing, &layout)).collect();
    let stages = script.text(&accesses, sharing.holds, layout.cells, |input| lines.is_large(input));
    let (threads, output_access) = (sharing.threads(), accesses.remove(output));
    // Large totals and many held values need more registers than leave room for so many threads.
    let rows = if lines.along { 1 } else { sharing.vector };
    let held = if sharing.holds { sharing.held * sharing.vector * words } else { 0 };
    let is_heavy = rows * script.totals().sum::<usize>() > 64 || held > HELD_WORDS;
    let resident = (RESIDENT_THREADS / if is_heavy { 2 } else { 1 } / threads).max(1);
    let peeled = lines.peeled.filter(|_| sharing.vector > 1).unwrap_or(output);
    let code = (Code::new("rows.cuh").inputs(formula, &accesses))
        .line(format_args!("typedef {} Output;", task.output))
        .define("OUTPUT", format_args!("{output_access:?}"))
        .define("ALONG", lines.along)
        .define("VECTOR", sharing.vector)
        .define("ACROSS", sharing.across)
        .define("TEAM", sharing.team)
        .define("CLUSTER", sharing.cluster)
        .define("HELD", sharing.held)
        .define("SURE", sharing.sure(&lines))
        .define("EDGES", lines.edges(sharing.vector).div_ceil(sharing.team))
        .define("PEELED", peeled)
        .define("PEELED_SIZE", lines.nest.operands[peeled].size())
        .define("HOLDS", sharing.holds)
        .define("STAGED", sharing.staged)
        .define("NESTED", lines.reduced.len() - 1)
        .define("RESIDENT", resident)
        .define("WIDE", !lines.nest.is_narrow())
        .define("STAGES", stages);

    let steps = lines.inner_axis().clone();
    *if lines.along { &mut lines.reduced[0] } else { &mut lines.kept[0] } =
        steps.grouped(sharing.vector);
    let loops = Loops {
        kept: WideNest::new(&lines.kept),
        reduced: WideNest::new(&lines.reduced),
        count: lines.len as u64,
        segment: layout.segment as u64,
        per_block: layout.per_block as u64,
    };
    let record = |index: usize| Record {
        step: steps.strides[index] as i64,
        kept: padded(lines.kept.iter().map(|axis| axis.strides[index] as i64)),
        reduced: padded(lines.reduced.iter().map(|axis| axis.strides[index] as i64)),
        home: layout.homes[index].unwrap_or(0) as u64,
    };
    let records: Vec<_> = (0..=output).map(record).collect();
    let blocks = (lines.rows / rows).div_ceil(layout.per_block).saturating_mul(sharing.cluster);
    let launch = Launch::new(code, (blocks, threads), &loops, &records, &lines.nest.operands);
    Some(Launch { shared: layout.bytes as u32, ..launch })
}
