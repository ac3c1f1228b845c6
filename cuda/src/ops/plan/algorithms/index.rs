//! Plans for `take.cuh` and `histogram.cuh`.

use tenspan::backend::Lookup;
use tenspan::{DType, Element, MAX_RANK};

use super::segments::Numbering;
use super::{
    Array, Axis, Code, Formula, Indices, Nest, Plan, Step, THREADS, Type, WIDE, Walk, WideNest,
};
use super::{common_power, unused};

/// The words that a thread takes, where there are enough to fill the GPU.
const UNROLL: usize = 4;
/// The most bins that a block counts in shared memory.
const SHARED_BINS: usize = 8192;
/// A block counts at least this many values, and 8 for each bin that it has to add at the end.
const CHUNK: usize = 16_384;

/// `Take` in `take.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Take {
    indices: Indices,
    parts: Walk,
    words: WideNest,
    count: u64,
    step: i64,
}

/// `Histogram` in `histogram.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Histogram {
    values: Indices,
    len: u64,
    chunks: u64,
    chunk: u64,
}

impl Plan {
    pub(super) fn take(
        &mut self,
        lookup: Lookup,
        source: &Array,
        indices: &Array,
        result: Option<&Array>,
    ) {
        match result.filter(|it| it.count() * source.dtype.size() > 0) {
            Some(result) => self.move_parts(lookup, [source, indices, result], false),
            None => self.check_indices(&Numbering::checking(indices, source.extents[lookup.axis])),
        }
    }

    /// Copies the parts of `source` at `indices` to `result`, which is not empty. With `writes` it
    /// copies them back, and there is one index.
    pub(super) fn move_parts(
        &mut self,
        lookup: Lookup,
        [source, indices, result]: [&Array; 3],
        writes: bool,
    ) {
        let (limit, size) = (source.extents[lookup.axis], source.dtype.size());
        let [own, of_indices] =
            lookup.strides(&source.strides, &indices.strides, indices.extents.len());
        let sides = [
            (result.operand(), result.strides),
            (source.operand(), own),
            (indices.operand(), of_indices),
        ];
        let (mut nest, mut part) = (Nest::new(&result.extents, &sides, writes.into()), size);
        if nest
            .axes
            .first()
            .is_some_and(|axis| axis.strides[..] == [size as isize, size as isize, 0])
        {
            part *= nest.axes.remove(0).extent;
        }
        let step = if limit > 1 { source.strides[lookup.axis] } else { 0 };
        let strides = nest.axes.iter().flat_map(|axis| &axis.strides[..2]).chain([&step]);
        let starts = [nest.operands[0].phase(), nest.operands[1].phase(), part];
        let word = common_power(strides.map(|it| it.unsigned_abs()).chain(starts), 16);
        let count = nest.count() * (part / word);
        let header = Take {
            indices: Indices::new(indices, limit),
            parts: Walk::new(&nest.axes),
            words: WideNest::new(&[Axis { extent: part / word, ..Axis::unit(0) }]),
            count: count as u64,
            step: step as i64,
        };
        let unroll = if count >= 4096 * self.multiprocessors { UNROLL } else { 1 };
        let code = (Code::new("take.cuh"))
            .line(format_args!("typedef {} Item;\ntypedef Word<{word}> Value;", indices.dtype))
            .define("UNROLL", unroll)
            .define("WRITES", writes)
            .define("WIDE", count >= WIDE);
        // The loops may start at another corner of the indices.
        nest.operands.push(indices.operand());
        self.add_threads(code, count.div_ceil(unroll * THREADS) * THREADS, &header, &nest.operands);
    }

    pub(super) fn histogram(&mut self, values: &Array, counts: &Array) {
        let (rows, len, bins) = (values.extents[0], values.extents[1], counts.extents[1]);
        if counts.count() > 0 {
            // A counter that does not move is zero.
            let mut zero = Formula::default();
            let counter = zero.push(Step::Counter, Type::U64, &[]);
            zero.push(Step::Cast, Type::Scalar(DType::I64), &[counter]);
            let sides = [(unused(), [0; MAX_RANK]), (counts.operand(), counts.strides)];
            self.elementwise(&zero, &Nest::new(&counts.extents, &sides, 1));
        }
        if values.count() == 0 {
            return;
        }
        let in_shared = bins <= SHARED_BINS && len >= bins.max(4 * THREADS);
        let (chunk, span) =
            if in_shared { (CHUNK.max(8 * bins), len) } else { (8 * THREADS, rows * len) };
        let chunks = span.div_ceil(chunk);
        let header = Histogram {
            values: Indices::new(values, bins),
            len: len as u64,
            chunks: chunks as u64,
            chunk: chunk as u64,
        };
        let code = Code::new("histogram.cuh").line(format_args!("typedef {} Item;", values.dtype));
        let grid =
            if in_shared { (rows * chunks, THREADS, 4 * bins) } else { (chunks, THREADS, 0) };
        self.add(
            code.define("IN_SHARED", in_shared),
            grid,
            &header,
            &[values.operand(), counts.operand()],
        );
    }
}
