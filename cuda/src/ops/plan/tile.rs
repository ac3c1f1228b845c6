//! Plans for `tile.cuh`.

use tenspan::{Element, MAX_RANK};

use super::banks::{Stash, arrange};
use super::footprint::{Footprint, PerAxis, TILE_AXES};
use super::launch::{Code, Divisor, Launch, padded};
use super::nest::Nest;
use super::search::{MOST_THREADS, cheapest};
use super::shape::{SEAM, Shape};
use super::{Folding, SMALL};
use crate::ops::formula::Formula;

/// With more inputs, a tile that fits in shared memory is too small to gain anything.
const MOST_INPUTS: usize = 16;
/// This many tiles between two neighbours leave both in flight together.
const FEW_TILES: usize = 16;
/// A tile holds a reduced axis of up to this many elements, or more of narrow ones,
const SHORT_FOLD: usize = 64;
/// most of all if they lie at most this many bytes apart,
const NEAR: usize = 128;
/// and a packed one of up to this many bytes.
const FOLDED_ROW: usize = 448;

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

/// Whether the nest reduces one axis, which is short enough that a tile beats `reduce.cuh`.
pub(super) fn holds_fold(nest: &Nest) -> bool {
    let mut reduced = nest.axes.iter().filter(|axis| axis.strides[nest.output()] == 0);
    let (Some(fold), None, Some(lead)) = (reduced.next(), reduced.next(), nest.largest_input())
    else {
        return false;
    };
    let (size, step) = (nest.operands[lead].size(), fold.strides[lead].unsigned_abs());
    let longest = match step {
        _ if step == size => FOLDED_ROW / size,
        ..=NEAR if size <= 2 => 4 * SHORT_FOLD,
        _ if size <= 2 => 2 * SHORT_FOLD,
        _ => SHORT_FOLD,
    };
    nest.count() >= SMALL && fold.extent <= longest.max(SHORT_FOLD)
}

/// A launch through shared memory, if that suits. The nest is in the output's order. With a
/// folding, its last axis is the only one reduced, and the position comes just before the output.
pub(super) fn plan(
    formula: &Formula,
    nest: &Nest,
    folding: Option<&Folding>,
    multiprocessors: usize,
) -> Option<Launch> {
    let (output, inputs) = (nest.output(), formula.inputs().count());
    let ty = nest.operands[output].ty.filter(|ty| ty.is_scalar())?;
    if inputs > MOST_INPUTS
        || !nest.is_narrow()
        || !formula.inputs().all(|ty| ty.is_some_and(|ty| ty.is_scalar()))
    {
        return None;
    }
    let fold = folding.map(|_| nest.axes.len() - 1);
    let (mut shape, threads) = cheapest(nest, inputs, fold, multiprocessors)?;
    let footprints = shape.footprints(nest, inputs);
    let mut major = (0..inputs).filter(|&input| !nest.is_minor(input));
    if major.any(|it| footprints[it].segments > 1 && footprints[it].length <= 8) && fold.is_none() {
        // Elements that lie far apart share no sector, so staging gains nothing.
        return None;
    }
    if let Some(lead) = nest.largest_input() {
        shape.columns.sort_by_key(|&axis| nest.axes[axis].strides[lead].unsigned_abs());
    }

    let grid = grid(nest, &shape, nest.largest_input().and_then(|lead| footprints[lead].open));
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
    let code = match folding {
        Some(folding) => Code::new("tile.cuh").folding(folding, ty),
        None => Code::new("tile.cuh").line(format_args!("typedef {ty} Output;")),
    };
    // A tile with columns seldom reads one segment, so that gets no kernel of its own.
    let rank = |it: &Footprint| it.outer.len().max(usize::from(!shape.columns.is_empty()));
    let ranks: String = footprints.iter().map(|it| format!("{}, ", rank(it))).collect();
    let code = (code.formula(formula, &accesses))
        .line(format_args!("constexpr int RANKS[] = {{{ranks}0}};"))
        .define("COLUMNS", shape.columns.len())
        .define("RAGGED", shape.is_ragged(nest))
        .define("VECTOR", shape.vector)
        .define("LEVELS", shape.levels)
        .define("FOLD", u8::from(fold.is_some()))
        .define("PACKED_FOLD", u8::from(shape.folds_words(nest)));
    let blocks = grid.iter().map(|&axis| shape.tiles(nest, axis)).product();
    let launch = Launch::new(code, (blocks, MOST_THREADS), &tile, &sources, &operands);
    Some(Launch { threads: threads as u32, shared: shared as u32, ..launch })
}

/// The axes with several tiles, in the order that blocks take them. Tiles that share lines of the
/// output follow at once, and those that share lines of the input along `reads` soon after.
/// A fold reads more than it writes, so there it is the other way round.
fn grid(nest: &Nest, shape: &Shape, reads: Option<usize>) -> PerAxis<usize> {
    let tiles = |axis| shape.tiles(nest, axis);
    let mut grid: PerAxis<_> = (0..nest.axes.len()).filter(|&axis| tiles(axis) > 1).collect();
    if let Some(at) = grid.iter().skip(1).position(|&axis| Some(axis) == reads) {
        let axis = grid.remove(at + 1);
        let few = tiles(axis) <= FEW_TILES && 4 * tiles(axis) < tiles(grid[0]);
        grid.insert(usize::from(!few && shape.fold.is_none()), axis);
    }
    grid
}

/// The bytes that an operand moves from one tile to the next, along each axis of the grid.
fn grid_strides(nest: &Nest, shape: &Shape, grid: &[usize], operand: usize) -> [i32; MAX_RANK] {
    let stride = |&axis: &usize| nest.axes[axis].strides[operand] * shape.steps[axis] as isize;
    padded(grid.iter().map(stride).map(|stride| stride as i32))
}

/// All but the lanes.
fn header(nest: &Nest, shape: &Shape, grid: &[usize]) -> Tile {
    let (output, &Shape { levels, vector, overlap, .. }) = (nest.output(), shape);
    let size = nest.operands[output].size();
    let bit = |axis| grid.iter().position(|&it| it == axis).map_or(0, |at| 1 << at);
    let extent = |axis: usize, row: usize| Extent {
        full: (row * shape.extents[axis]) as u32,
        last: (row * shape.last(nest, axis)) as u32,
        bit: bit(axis),
    };
    let (advance, seam) = (shape.advance(), overlap > 0);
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
        run: Extent { full: shape.run_length() as u32, ..extent(levels, shape.row()) },
        advance: advance as u32,
        seam_bit: if seam { bit(levels) } else { 0 },
        seam_mask: if seam { SEAM - 1 } else { vector * size - 1 } as u32,
        slack: slack.map(|vectors| vectors as u32),
        periods: padded(periods.clone().map(Divisor::new)),
        patterns: padded(periods.map(pattern)),
        lanes: Divisor::default(),
        column_count: shape.column_count() as u32,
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
