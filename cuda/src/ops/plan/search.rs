//! Picks a tile's shape and its number of threads, by estimating the time of many.
//!
//! Times are in bytes: what a multiprocessor could move meanwhile. The constants are a least-squares
//! fit to timings of random tiles on generated cases, on an H200.

use smallvec::smallvec;

use super::footprint::{Footprint, PerAxis, TILE_AXES};
use super::nest::Nest;
use super::shape::{SEAM, Shape};

pub(super) const MOST_THREADS: usize = 512;
/// The most bytes that a tile stages. With padding that is within the 64 KiB of every GPU.
const STAGED: usize = 50 << 10;
/// Smaller tiles are not worth an estimate.
const SMALLEST: usize = 4 << 10;

/// For each byte that is moved again, for an overlap or a misaligned end. The cache has most.
const AGAIN: f32 = 0.13;
const SEGMENT: f32 = 19.0;
const RUN: f32 = 5.0;
/// For a run that starts or ends inside a sector, which must then be read before it is written.
const PART_SECTOR: f32 = 116.0;
/// The instructions to start a thread, to place a ragged vector, and to fetch an element.
const THREAD: f32 = 25.0;
const RAGGED: f32 = 2.2;
const ELEMENT: f32 = 0.5;
const ELEMENT_PER_LEVEL: f32 = 0.4;
/// A block's life with no work, and how much slower than the multiprocessor one thread is.
const LATENCY: f32 = 45_000.0;
const ONE_THREAD: f32 = 580.0;
const SHARED_PER_MULTIPROCESSOR: usize = 228 << 10;
const THREADS_PER_MULTIPROCESSOR: usize = 2048;

/// The best of the boxes that the output and the large inputs cross in stretches of many lengths,
/// and its number of threads.
pub(super) fn cheapest(
    nest: &Nest,
    inputs: usize,
    fold: Option<usize>,
    multiprocessors: usize,
) -> Option<(Shape, usize)> {
    let lengths = || (1..16).flat_map(|bits| [2 << bits, 3 << bits]);
    let written: PerAxis<_> = (0..fold.unwrap_or(nest.axes.len())).collect();
    let major = || (0..inputs).filter(|&input| !nest.is_minor(input));
    let read: Vec<_> = major().map(|input| Footprint::dense_axes(nest, input)).collect();
    let size: usize = major().map(|input| nest.operands[input].size()).sum();
    let folded = fold.map_or(1, |axis| nest.axes[axis].extent);
    let bytes_per_output = size * folded + nest.operands[nest.output()].size();
    let total = major().chain([nest.output()]).map(|it| nest.bytes(it) as f32).sum();
    let mut search = Search { nest, inputs, multiprocessors, total, best: None };

    let mut base: PerAxis<_> = smallvec![1; nest.axes.len()];
    fold.inspect(|&axis| base[axis] = nest.axes[axis].extent);
    let mut tried = Vec::new();
    for run in lengths() {
        let mut steps = base.clone();
        cover(nest, &mut steps, &written, run);
        for segment in lengths() {
            read.iter().for_each(|axes| cover(nest, &mut steps, axes, segment));
            let bytes = steps.iter().product::<usize>() / folded * bytes_per_output;
            if bytes > 3 * STAGED {
                break;
            }
            if bytes >= SMALLEST && !tried.iter().rev().take(16).any(|it| *it == steps) {
                tried.push(steps.clone());
                let shape = Shape::new(nest, steps.clone(), fold);
                let overlapped = shape.as_ref().and_then(|shape| shape.overlapped(nest));
                shape.into_iter().chain(overlapped).for_each(|shape| search.weigh(shape));
            }
        }
    }
    search.best.map(|(_, shape, threads)| (shape, threads))
}

/// Grows a box along `axes`, innermost first, until it holds about `count` elements on them.
fn cover(nest: &Nest, steps: &mut [usize], axes: &[usize], count: usize) {
    let mut inner = 1;
    for &axis in axes {
        let (whole, wanted) = (nest.axes[axis].extent, ((count + inner / 2) / inner).max(1));
        // Round steps keep tiles aligned, and even ones keep the last from being mostly empty.
        let grain = wanted.next_power_of_two().div_ceil(8);
        let even = whole.div_ceil(whole.div_ceil(wanted)).next_multiple_of(grain);
        steps[axis] = steps[axis].max(even.min(whole));
        if steps[axis] < whole {
            return;
        }
        inner *= whole;
    }
}

struct Search<'a> {
    nest: &'a Nest,
    inputs: usize,
    multiprocessors: usize,
    /// The bytes that must move.
    total: f32,
    best: Option<(f32, Shape, usize)>,
}

impl Search<'_> {
    fn weigh(&mut self, mut shape: Shape) {
        let (nest, mut staged, mut segments) = (self.nest, 0, 0);
        for input in 0..self.inputs {
            let footprint = Footprint::new(nest, input, &shape);
            staged += footprint.place(nest, input, &shape.extents, 0).bytes;
            segments += footprint.segments;
            if staged > STAGED || footprint.outer.len() > TILE_AXES {
                return;
            }
        }
        let blocks: usize = (0..nest.axes.len()).map(|axis| shape.tiles(nest, axis)).product();
        let (runs, outputs) = (shape.column_count(), shape.advance() * shape.column_count());
        let split = match shape.overlap {
            _ if shape.is_aligned(nest, SEAM) => 0.0,
            0 => 1.0,
            _ => 1.0 / shape.tiles(nest, shape.levels) as f32,
        };
        let moved = (staged + outputs * nest.operands[nest.output()].size()) as f32;
        let memory = AGAIN * moved
            + (1.0 - AGAIN) * self.total / blocks as f32
            + SEGMENT * segments as f32
            + (RUN + PART_SECTOR * split) * runs as f32;

        let widest = shape.vector;
        for threads in [MOST_THREADS / 4, MOST_THREADS / 2, MOST_THREADS] {
            // A fold leaves few outputs, and every thread should have some.
            let most = if shape.fold.is_some() { (outputs / threads).max(1) } else { widest };
            shape.vector = widest.min(1 << most.ilog2());
            let ragged = shape.is_ragged(nest);
            let items = (shape.advance().div_ceil(shape.vector) + usize::from(ragged)) * runs;
            let elements = (shape.fold_count() * shape.vector * self.inputs.max(1)) as f32;
            let levels = if shape.folds_words(nest) { 0 } else { shape.levels };
            let item = elements * (ELEMENT + ELEMENT_PER_LEVEL * levels as f32)
                + if ragged { RAGGED } else { 0.0 };
            let issue = THREAD * threads as f32 + item * items as f32;
            let resident = (SHARED_PER_MULTIPROCESSOR / (staged + 1536))
                .min(THREADS_PER_MULTIPROCESSOR / threads);
            let life = LATENCY + ONE_THREAD * item * items.div_ceil(threads) as f32;
            // The tightest of three limits decides, and the others count when they come close.
            let limits = [memory, issue, life / resident as f32];
            let each = limits.iter().map(|limit| limit.powi(4)).sum::<f32>().sqrt().sqrt();
            // The GPU is half idle while the first blocks load and the last ones store.
            let time = each * (blocks + self.multiprocessors * resident * 3 / 4) as f32;
            if self.best.as_ref().is_none_or(|best| time < best.0) {
                self.best = Some((time, shape.clone(), threads));
            }
        }
    }
}
