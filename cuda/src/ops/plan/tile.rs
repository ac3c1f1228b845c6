//! Plans for `tile.cuh`.

use smallvec::smallvec;
use tenspan::{Element, MAX_RANK};

use super::Reducer;
use super::banks::{Stash, arrange};
use super::footprint::{Footprint, PerAxis, TILE_AXES};
use super::launch::{Code, Divisor, Launch, padded};
use super::nest::{Nest, aligned};
use crate::ops::program::Program;

const TILE_THREADS: usize = 256;
/// The bytes that a tile stages, before padding. Several blocks must fit on a multiprocessor, so
/// that some load while others store.
const STAGED: usize = 20 << 10;
/// The bytes that a tile reads and writes.
const MOVED: usize = 48 << 10;
/// What every GPU gives a block.
const SHARED_LIMIT: usize = 48 << 10;
/// Tiles meet at multiples of this many bytes, so that no sector is written in parts.
const SEAM: usize = 32;
/// The output's stretches are this many percent as long as the inputs'.
const OUTPUT_WEIGHT: usize = 100;

/// A box of the index space, and how it is written.
#[derive(Clone)]
pub(super) struct Shape {
    /// The box, overlap included.
    pub extents: PerAxis<usize>,
    /// From one box to the next.
    steps: PerAxis<usize>,
    /// A run spans axes 0 to this one.
    pub levels: usize,
    pub columns: PerAxis<usize>,
    /// The reduced axis, which is the last.
    fold: Option<usize>,
    /// Elements in a vector.
    pub vector: usize,
    /// Whether neighbouring tiles meet at aligned addresses.
    seam: bool,
}

impl Shape {
    /// Boxes that lie `steps` apart, if the kernel can do them.
    fn new(nest: &Nest, steps: PerAxis<usize>, fold: Option<usize>) -> Option<Self> {
        let (output, kept) = (nest.output(), fold.unwrap_or(nest.axes.len()));
        let (size, stride) =
            (nest.operands[output].size(), |at: usize| nest.axes[at].strides[output]);
        let (packed, mut levels, mut row) = (stride(0) == size as isize, 0, 1);
        while packed
            && levels + 1 < kept.min(TILE_AXES)
            && steps[levels] == nest.axes[levels].extent
            && steps[levels + 1] > 1
            && stride(levels + 1) == stride(levels) * steps[levels] as isize
        {
            row *= steps[levels];
            levels += 1;
        }
        let columns: PerAxis<_> = (levels + 1..kept).filter(|&axis| steps[axis] > 1).collect();
        let (extents, whole) = (steps.clone(), nest.axes[levels].extent);
        let vector = if packed { 16 / size } else { 1 };
        let mut shape = Self { extents, steps, levels, columns, fold, vector, seam: false };

        // Overlap where tiles would split sectors or vectors, unless that reads too much twice.
        let (step, overlap) = (shape.steps[levels], (SEAM / size - 1).div_ceil(row));
        let split = !shape.is_aligned(nest, SEAM) || (1..vector).contains(&(whole % step * row));
        if packed && step < whole && split && (row * size < SEAM || 8 * overlap <= step) {
            shape.extents[levels] = whole.min(step + overlap);
            shape.seam = step + overlap < whole;
            shape.steps[levels] = if shape.seam { step } else { whole };
        }
        shape.vector = vector.min(1 << (row * shape.last(nest, levels)).ilog2());
        (shape.columns.len() <= TILE_AXES).then_some(shape)
    }

    /// Whether every run starts at a multiple of `bytes`.
    fn is_aligned(&self, nest: &Nest, bytes: usize) -> bool {
        let (output, along) = (nest.output(), &nest.axes[self.levels]);
        let step = self.steps[self.levels];
        let advance = if step < along.extent { along.strides[output] as usize * step } else { 0 };
        let first = nest.operands[output].phase() | advance;
        aligned(first, &nest.axes[self.levels + 1..], output, bytes)
    }

    fn tiles(&self, nest: &Nest, axis: usize) -> usize {
        (nest.axes[axis].extent - self.extents[axis]).div_ceil(self.steps[axis]) + 1
    }

    /// The extent of the last tile along an axis.
    fn last(&self, nest: &Nest, axis: usize) -> usize {
        nest.axes[axis].extent - (self.tiles(nest, axis) - 1) * self.steps[axis]
    }

    /// The elements in one step of a run's outermost axis.
    fn row(&self) -> usize {
        self.extents[..self.levels].iter().product()
    }

    pub fn run_length(&self) -> usize {
        self.row() * self.extents[self.levels]
    }

    pub fn column_count(&self) -> usize {
        self.columns.iter().map(|&axis| self.extents[axis]).product()
    }

    pub fn fold_count(&self) -> usize {
        self.fold.map_or(1, |axis| self.extents[axis])
    }

    /// What the end of each inner axis of a run adds to the step between elements.
    pub fn jumps(&self, strides: &[isize]) -> impl Iterator<Item = isize> {
        (0..self.levels).map(move |at| strides[at + 1] - strides[at] * self.extents[at] as isize)
    }

    fn footprints(&self, nest: &Nest, inputs: usize) -> Vec<Footprint> {
        (0..inputs).map(|input| Footprint::new(nest, input, &self.extents, &self.steps)).collect()
    }
}

/// Grows a box, always for the large operand that crosses it in the shortest stretches.
fn grow(nest: &Nest, inputs: usize, fold: Option<usize>, multiprocessors: usize) -> Option<Shape> {
    let (output, whole) = (nest.output(), |axis: usize| nest.axes[axis].extent);
    let total = (0..=output).map(|operand| nest.bytes(operand)).fold(0, usize::saturating_add);
    let most_moved = (total / (4 * multiprocessors)).clamp(MOVED / 8, MOVED);
    let fitting = |steps: PerAxis<usize>| {
        let shape = Shape::new(nest, steps, fold)?;
        let footprints = shape.footprints(nest, inputs);
        let staged: usize = footprints.iter().map(|it| 16 * it.chunks * it.segments).sum();
        let written = shape.run_length() * shape.column_count() * nest.operands[output].size();
        let listed = footprints.iter().all(|it| it.outer.len() <= TILE_AXES);
        (listed && staged <= STAGED && staged + written <= most_moved).then_some(shape)
    };

    let mut steps: PerAxis<_> = smallvec![1; nest.axes.len()];
    fold.inspect(|&axis| steps[axis] = whole(axis));
    let mut shape = fitting(steps)?;
    loop {
        let stretch = |operand| {
            let footprint = Footprint::new(nest, operand, &shape.steps, &shape.steps);
            let weight = if operand == output { 100 } else { OUTPUT_WEIGHT };
            Some((footprint.length * weight, footprint.open?))
        };
        let major = (0..inputs).filter(|&input| !nest.is_minor(input));
        let mut wishes: Vec<_> = [output].into_iter().chain(major).filter_map(stretch).collect();
        wishes.sort_by_key(|&(length, _)| length);
        let unfinished = (0..nest.axes.len()).find(|&axis| shape.steps[axis] < whole(axis));
        let grown = wishes.iter().map(|&(_, axis)| axis).chain(unfinished).find_map(|axis| {
            let step = shape.steps[axis];
            let with = |step| {
                let mut steps = shape.steps.clone();
                steps[axis] = step;
                fitting(steps)
            };
            let all = (whole(axis) <= 3 * step).then(|| with(whole(axis))).flatten();
            all.or_else(|| with(whole(axis).min(2 * step)))
        });
        match grown {
            Some(grown) => shape = grown,
            None => break,
        }
    }

    // Even out the few tiles along a short axis, so that the last is not mostly empty.
    let even = |(axis, &step): (usize, &usize)| {
        whole(axis)
            .div_ceil(whole(axis).div_ceil(step))
            .next_multiple_of(step.div_ceil(8))
            .min(step)
    };
    let steps = shape.steps.iter().enumerate().map(even).collect();
    Some(fitting(steps).unwrap_or(shape))
}

/// `Extent` in `tile.cuh`.
#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
struct Extent {
    full: u32,
    last: u32,
    bit: u32,
}

/// `Tile` in `tile.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Tile {
    target_step: i32,
    target_grid: [i32; MAX_RANK],
    target_columns: [i32; TILE_AXES],
    grid_rank: u32,
    grid: [Divisor; MAX_RANK],
    run: Extent,
    advance: u32,
    seam_bit: u32,
    seam_mask: u32,
    slack: [u32; 2],
    periods: [Divisor; TILE_AXES - 1],
    patterns: [u32; TILE_AXES - 1],
    lanes: Divisor,
    column_count: u32,
    column_rank: u32,
    columns: [Divisor; TILE_AXES],
    column_extents: [Extent; TILE_AXES],
    fold: u32,
    first_position: i32,
    position_step: i32,
}

/// `Source` in `tile.cuh`, which starts with `Staging` in `stage.cuh`.
#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
struct Source {
    end: u32,
    corner: u32,
    home: u32,
    swizzle: u32,
    length: u32,
    chunks: u32,
    per_segment: Divisor,
    rank: u32,
    extents: [Divisor; TILE_AXES],
    global_strides: [u32; TILE_AXES],
    shared_strides: [u32; TILE_AXES],
    grid: [i32; MAX_RANK],
    origin: u32,
    step: i32,
    fold: i32,
    jumps: [i32; TILE_AXES - 1],
    columns: [i32; TILE_AXES],
}

/// A launch through shared memory, if that suits. The nest is in the output's order. With a
/// reducer, its last axis is the only one reduced, and the position comes just before the output.
pub(super) fn plan(
    program: &Program,
    nest: &Nest,
    reducer: Option<&Reducer>,
    multiprocessors: usize,
) -> Option<Launch> {
    let (output, inputs) = (nest.output(), program.inputs().count());
    let ty = nest.operands[output].ty.filter(|ty| ty.is_scalar())?;
    if !nest.is_narrow() || !program.inputs().all(|ty| ty.is_some_and(|ty| ty.is_scalar())) {
        return None;
    }
    let fold = reducer.map(|_| nest.axes.len() - 1);
    let mut shape = grow(nest, inputs, fold, multiprocessors)?;
    let footprints = shape.footprints(nest, inputs);
    let mut major = (0..inputs).filter(|&input| !nest.is_minor(input));
    if major.any(|it| footprints[it].segments > 1 && footprints[it].length <= 8) && fold.is_none() {
        // Elements that lie far apart share no sector, so staging gains nothing.
        return None;
    }
    if let Some(lead) = nest.largest_input() {
        shape.columns.sort_by_key(|&axis| nest.axes[axis].strides[lead].unsigned_abs());
    }
    // A fold leaves few outputs, and every thread should have some.
    let outputs = shape.run_length() * shape.column_count();
    while fold.is_some() && shape.vector > 1 && outputs < shape.vector * TILE_THREADS * 3 / 4 {
        shape.vector /= 2;
    }

    let mut grid: PerAxis<_> =
        (0..nest.axes.len()).filter(|&it| shape.tiles(nest, it) > 1).collect();
    // Tiles that share lines of an input follow closely, so that the cache brings each line once.
    let shared_lines = nest.largest_input().and_then(|lead| footprints[lead].open);
    grid.sort_by_key(|&axis| (axis != shape.levels, Some(axis) != shared_lines));
    let mut tile = header(nest, &shape, &grid);
    let vectors = tile.advance.div_ceil(shape.vector as u32) + tile.slack[0];
    let (lanes, stashes) = arrange(nest, &shape, &footprints, vectors as usize);
    tile.lanes = Divisor::new(lanes);

    // The first line stays free, for the chunk that a misaligned read takes before the data.
    let (mut shared, mut sources, mut operands) = (128, Vec::new(), Vec::new());
    for (input, (footprint, stash)) in footprints.iter().zip(&stashes).enumerate() {
        let (mut operand, span) = (nest.operands[input], nest.span(input));
        let lowest = span.start - (operand.phase().wrapping_add_signed(span.start) % 16) as isize;
        operand.offset += lowest;
        operands.push(operand);
        sources.push(Source {
            end: (span.end - lowest) as u32,
            corner: (-lowest as usize - footprint.origin) as u32,
            home: shared as u32,
            ..source(nest, &shape, &grid, input, footprint, stash)
        });
        shared += stash.placed.bytes;
    }
    operands.push(nest.operands[output]);
    sources.resize(inputs.max(1), Source::default());

    let accesses: Vec<_> = stashes.iter().map(|stash| stash.access).collect();
    let code = match reducer {
        Some(reducer) => Code::new("tile.cuh").reducer(reducer, ty),
        None => Code::new("tile.cuh").line(format_args!("typedef {ty} Output;")),
    };
    let code = (code.program(program, &accesses))
        .define("VECTOR", shape.vector)
        .define("LEVELS", shape.levels)
        .define("FOLD", u8::from(fold.is_some()));
    let blocks = grid.iter().map(|&axis| shape.tiles(nest, axis)).product();
    let launch = Launch::new(code, (blocks, TILE_THREADS), &tile, &sources, &operands);
    (shared <= SHARED_LIMIT).then_some(Launch { shared: shared as u32, ..launch })
}

/// The bytes that an operand moves from one tile to the next, along each axis of the grid.
fn grid_strides(nest: &Nest, shape: &Shape, grid: &[usize], operand: usize) -> [i32; MAX_RANK] {
    let stride = |&axis: &usize| nest.axes[axis].strides[operand] * shape.steps[axis] as isize;
    padded(grid.iter().map(stride).map(|stride| stride as i32))
}

/// All but the lanes.
fn header(nest: &Nest, shape: &Shape, grid: &[usize]) -> Tile {
    let (output, &Shape { levels, vector, seam, .. }) = (nest.output(), shape);
    let size = nest.operands[output].size();
    let bit = |axis| grid.iter().position(|&it| it == axis).map_or(0, |at| 1 << at);
    let extent = |axis: usize, row: usize| Extent {
        full: (row * shape.extents[axis]) as u32,
        last: (row * shape.last(nest, axis)) as u32,
        bit: bit(axis),
    };
    let advance = shape.row() * shape.steps[levels];
    let (across_seam, uneven) = (SEAM / size / vector, !(advance * size).is_multiple_of(SEAM));
    let slack = match seam {
        true => [if uneven { across_seam } else { 0 }, across_seam + 1],
        false => [usize::from(!shape.is_aligned(nest, vector * size)); 2],
    };
    let periods = (0..levels).map(|at| shape.extents[..=at].iter().product::<usize>());
    let pattern = |period| (0..32).step_by(period).map(|bit| 1u32 << bit).sum();
    let stride = |axis: usize, operand: usize| nest.axes[axis].strides[operand] as i32;
    Tile {
        target_step: stride(0, output),
        target_grid: grid_strides(nest, shape, grid, output),
        target_columns: padded(shape.columns.iter().map(|&axis| stride(axis, output))),
        grid_rank: grid.len() as u32,
        grid: padded(grid.iter().map(|&axis| Divisor::new(shape.tiles(nest, axis)))),
        run: extent(levels, shape.row()),
        advance: advance as u32,
        seam_bit: if seam { bit(levels) } else { 0 },
        seam_mask: if seam { SEAM - 1 } else { vector * size - 1 } as u32,
        slack: slack.map(|vectors| vectors as u32),
        periods: padded(periods.clone().map(Divisor::new)),
        patterns: padded(periods.map(pattern)),
        lanes: Divisor::default(),
        column_count: shape.column_count() as u32,
        column_rank: shape.columns.len() as u32,
        columns: padded(shape.columns.iter().map(|&axis| Divisor::new(shape.extents[axis]))),
        column_extents: padded(shape.columns.iter().map(|&axis| extent(axis, 1))),
        fold: shape.fold_count() as u32,
        first_position: shape.fold.map_or(0, |_| nest.operands[output - 1].offset as i32),
        position_step: shape.fold.map_or(0, |axis| stride(axis, output - 1)),
    }
}

/// All but the places.
fn source(
    nest: &Nest,
    shape: &Shape,
    grid: &[usize],
    input: usize,
    footprint: &Footprint,
    stash: &Stash,
) -> Source {
    let (strides, outer) = (&stash.placed.strides, || footprint.outer.iter().copied());
    Source {
        swizzle: stash.swizzle as u32,
        length: footprint.length as u32,
        chunks: (footprint.chunks * footprint.segments) as u32,
        per_segment: Divisor::new(footprint.chunks),
        rank: footprint.outer.len() as u32,
        extents: padded(outer().map(|axis| Divisor::new(shape.extents[axis]))),
        global_strides: padded(
            outer().map(|at| nest.axes[at].strides[input].unsigned_abs() as u32),
        ),
        shared_strides: padded(outer().map(|axis| strides[axis].unsigned_abs() as u32)),
        grid: grid_strides(nest, shape, grid, input),
        origin: stash.placed.origin as u32,
        step: strides[0] as i32,
        fold: shape.fold.map_or(0, |axis| strides[axis] as i32),
        jumps: padded(shape.jumps(strides).map(|jump| jump as i32)),
        columns: padded(shape.columns.iter().map(|&axis| strides[axis] as i32)),
        ..Source::default()
    }
}
