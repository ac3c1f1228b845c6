//! Plans for `direct.cuh`.

use tenspan::{Element, MAX_RANK};

use super::launch::{Access, Code, Divisor, Launch, padded};
use super::nest::{Axis, Nest, aligned};
use crate::ops::formula::{Formula, Type};

const DIRECT_THREADS: usize = 256;
/// A thread reads at least this many bytes, and moves twice as many, where a few vectors hold them.
const IN_FLIGHT: usize = 16;
const MOST_UNROLLED: usize = 4;
/// The most channels that are regrouped in registers.
const FEW_CHANNELS: usize = 4;
/// Shorter rows that lie apart waste memory bandwidth, unless a tile brings neighbours together.
const LONG_ROW: usize = 128;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Loops {
    vectors: u32,
    tail: u32,
    rank: u32,
    extents: [Divisor; MAX_RANK],
}

/// `Operand` in `direct.cuh`: the step, the channels' stride, and the strides of the axes.
type Record<Offset> = [Offset; 2 + MAX_RANK];

/// One element at a time, which serves any nest whose count fits in 32 bits.
pub(super) fn scalars(formula: &Formula, nest: &Nest) -> Launch {
    let access = |ty: Option<_>| if ty.is_some() { Access::Scattered } else { Access::Counter };
    let accesses: Vec<_> = formula.inputs().map(access).collect();
    let words = nest.operands.iter().all(|operand| operand.size() <= 16);
    let unroll = if words && nest.count() >= super::SMALL { MOST_UNROLLED } else { 1 };
    launch(formula, nest, &Axis::unit(nest.operands.len()), &accesses, 1, unroll)
}

/// Aligned vectors, if every large operand has them along the output's inner axis.
pub(super) fn vectors(formula: &Formula, nest: &Nest) -> Option<Launch> {
    let scalars = nest.operands.iter().all(|operand| operand.ty.is_none_or(Type::is_scalar));
    if !scalars || !nest.is_narrow() {
        return None;
    }
    let (nest, channel) = without_channels(nest.clone());
    let (output, (inner, outer)) = (nest.output(), nest.axes.split_first()?);
    let vector = 16 / nest.operands.iter().map(|operand| operand.size()).max()?;
    if !outer.is_empty() && !inner.extent.is_multiple_of(vector) {
        return None;
    }

    let access = |index: usize| {
        let operand = &nest.operands[index];
        let (size, step) = (operand.size() as isize, inner.strides[index]);
        let bytes = vector * operand.size();
        let rows = |first| aligned(first, outer, index, bytes);
        let planes = |first| rows(first) && aligned(0, [&channel], index, bytes);
        let mut others = outer.iter().map(|axis| axis.strides[index].abs()).filter(|&it| it != 0);
        let in_order = others.next().is_none_or(|next| others.all(|other| next <= other));
        let long = in_order || inner.extent * step.unsigned_abs() >= LONG_ROW;
        let minor = index != output && nest.is_minor(index);
        Some(match step {
            _ if operand.ty.is_none() => Access::Counter,
            _ if !long && !minor && step != 0 => return None,
            0 if in_order || minor => Access::Same,
            _ if step == size && planes(operand.phase()) => Access::Packed,
            _ if step == -size && planes(operand.phase() + operand.size()) => Access::Reversed,
            _ if is_interleaved(inner, &channel, index, size) && rows(operand.phase()) => {
                Access::Interleaved
            }
            _ if minor => Access::Scattered,
            _ => return None,
        })
    };
    access(output).filter(|&access| access == Access::Packed)?;
    let accesses = (0..output).map(access).collect::<Option<Vec<_>>>()?;

    let major = (0..output).filter(|&input| !nest.is_minor(input));
    let read = major.map(|input| nest.operands[input].size()).sum::<usize>();
    let moved = read + nest.operands[output].size();
    let unroll = (2 * IN_FLIGHT).div_ceil(moved.min(2 * read).max(1) * vector * channel.extent);
    let unroll = unroll.min(MOST_UNROLLED);
    Some(launch(formula, &nest, &channel, &accesses, vector, unroll))
}

fn is_interleaved(inner: &Axis, channel: &Axis, operand: usize, size: isize) -> bool {
    channel.strides[operand] == size && inner.strides[operand] == size * channel.extent as isize
}

/// Takes out the axis along which the largest input has a few interleaved channels, if there is one.
fn without_channels(mut nest: Nest) -> (Nest, Axis) {
    let found = nest.largest_input().and_then(|input| {
        let (size, inner) = (nest.operands[input].size() as isize, nest.axes.first()?);
        let at = nest.axes.iter().position(|axis| axis.strides[input].abs() == size)?;
        let extent = nest.axes[at].extent;
        let few = extent <= FEW_CHANNELS && inner.strides[input] == size * extent as isize;
        few.then_some((at, nest.axes[at].strides[input] < 0))
    });
    let Some((at, backwards)) = found else {
        let unit = Axis::unit(nest.operands.len());
        return (nest, unit);
    };
    if backwards {
        nest.flip(at);
    }
    let channel = nest.axes.remove(at);
    (nest, channel)
}

fn launch(
    formula: &Formula,
    nest: &Nest,
    channel: &Axis,
    accesses: &[Access],
    vector: usize,
    unroll: usize,
) -> Launch {
    let inner = nest.axes.first().cloned().unwrap_or_else(|| Axis::unit(nest.operands.len()));
    let mut axes = vec![Axis { extent: inner.extent / vector, ..inner.grouped(vector) }];
    axes.extend(nest.axes.iter().skip(1).cloned());
    let vectors: usize = axes.iter().map(|axis| axis.extent).product();
    let loops = Loops {
        vectors: vectors as u32,
        tail: (inner.extent % vector) as u32,
        rank: axes.len() as u32,
        extents: padded(axes.iter().map(|axis| Divisor::new(axis.extent))),
    };
    let record = |index: usize| -> Record<i64> {
        padded([&inner, channel].into_iter().chain(&axes).map(|axis| axis.strides[index] as i64))
    };
    let records: Vec<_> = (0..nest.operands.len()).map(record).collect();
    let wide = !nest.is_narrow();
    let code = Code::new("direct.cuh")
        .formula(formula, accesses)
        .define("VECTOR", vector)
        .define("UNROLL", unroll)
        .define("CHANNELS", channel.extent)
        .define("WIDE", wide);
    let grid = (vectors.div_ceil(DIRECT_THREADS * unroll), DIRECT_THREADS);
    if wide {
        return Launch::new(code, grid, &loops, &records, &nest.operands);
    }
    let records: Vec<Record<i32>> = records.iter().map(|it| it.map(|it| it as i32)).collect();
    Launch::new(code, grid, &loops, &records, &nest.operands)
}
