//! Writes an expression's values, or a copy, tile by tile.

use core::mem::MaybeUninit;
use core::ops::Range;

use super::feed::{Arena, Feeds, MAX_ELEMENT, PIECE_BYTES, TileCopier, scratch_for};
use super::grid::{Grid, Order};
use super::traffic::{Prefetcher, Streamer};
use crate::host::FEW;
use crate::host::formula::Formula;
use crate::host::mover::Mover;
use crate::host::operand::{Operand, advance, plan};
use crate::host::simd::{self, Aligned};
use crate::host::threads;
use crate::program::FUSED_INPUTS;
use crate::shape::MAX_RANK;

/// The most bytes in a tile, over all operands that are staged.
const TILE_BYTES: usize = 64 << 10;

/// The same for a formula that goes step by step, whose registers need the rest of the stack.
const STEPWISE_TILE_BYTES: usize = TILE_BYTES / 2;

/// A tile grows until it fills this much of the first cache, and further only for longer rows.
const SMALL_TILE_BYTES: usize = 16 << 10;

/// Rows of this many bytes come from main memory at full speed.
const LONG_ROW_BYTES: usize = 2 << 10;

/// The most rows of a transposed input that one sweep of tiles crosses.
const BAND: usize = 4096;

/// Writes the values of `formula` to `target`, or without one copies the only input.
///
/// # Safety
///
/// The operands are those of a job, and `inputs` are the formula's. No extent is zero, and the target's
/// elements are not empty. With a formula, no element is larger than `MAX_ELEMENT`.
pub unsafe fn assign(
    target: &Operand,
    extents: &[usize],
    inputs: &mut [Operand],
    formula: Option<Formula<'_>>,
) {
    let count: usize = extents.iter().product();
    let in_place = formula.is_some_and(|formula| formula.in_place);
    let streams = simd::STREAMS && !in_place && count * target.size >= Streamer::LEAST_BYTES;
    let is_plain = !streams && !in_place && threads::share(count, 1) >= count;
    if let Some(formula) = formula.filter(|_| is_plain && target.is_packed(0, extents))
        && inputs.iter().all(|input| input.is_packed(0, extents))
    {
        let mut runs = [core::ptr::null(); FUSED_INPUTS];
        runs.iter_mut().zip(inputs).for_each(|(run, input)| *run = input.address);
        // SAFETY: every operand is one packed run, and none is the target.
        return unsafe { formula.run(&runs, target.address, count) };
    }
    if let Some(formula) = formula.filter(|_| count <= FEW) {
        // SAFETY: the contract is the same.
        return unsafe { one_by_one(target, extents, inputs, formula) };
    }
    if let (None, [source]) = (formula, &*inputs)
        && (count * target.size <= SMALL_TILE_BYTES
            || target.size >= PIECE_BYTES
            || is_plain && target.is_packed(0, extents) && source.is_packed(0, extents))
    {
        let mover = Mover::new(target.size, extents, target.strides, source.strides);
        // SAFETY: the box is the whole of both operands.
        return unsafe { mover.run(target.address, source.address) };
    }

    let mut target = [*target];
    let mut grid = Grid::new(&plan::<{ FUSED_INPUTS + 3 }>(extents, &mut target, inputs));
    let ([mut target], guide) = (target, guide(&grid, inputs));
    let is_stepwise = formula.is_some_and(|formula| formula.is_stepwise());
    let most_bytes = if is_stepwise { STEPWISE_TILE_BYTES } else { TILE_BYTES };
    shape_tiles(&mut grid, &target, inputs, guide.map(|at| &inputs[at]), in_place, most_bytes);
    let last = grid.rank - 1;
    let (extent, band) = (grid.extents[last], band(&grid, guide.map(|at| &inputs[at])));
    for start in (0..extent).step_by(band) {
        grid.extents[last] = band.min(extent - start);
        grid.block[last] = grid.block[last].min(grid.extents[last]);
        let job =
            Tiles { grid, target, inputs, guide: guide.map(|at| &inputs[at]), formula, streams };
        let share = threads::share(grid.count(), grid.volume());
        let is_split = share < grid.count();
        // SAFETY: the band is part of the nest. Tiles write different elements, and read the target
        // only where they write it. A node may be evaluated on several threads.
        unsafe {
            threads::spread(0..grid.count(), share, &|tiles| match is_stepwise {
                true => job.run_in::<{ scratch_for(STEPWISE_TILE_BYTES) }>(tiles, is_split),
                false => job.run_in::<{ scratch_for(TILE_BYTES) }>(tiles, is_split),
            });
        }
        for operand in inputs.iter_mut().chain([&mut target]) {
            let step = operand.strides[last].wrapping_mul(band as isize);
            operand.address = operand.address.wrapping_offset(step);
        }
    }
}

/// [`assign`], with no plan.
unsafe fn one_by_one(
    target: &Operand,
    extents: &[usize],
    inputs: &[Operand],
    formula: Formula<'_>,
) {
    let (mut runs, mut counters) = ([core::ptr::null(); FUSED_INPUTS], [0u64; FUSED_INPUTS]);
    let (mut index, mut room) = ([0; MAX_RANK], Aligned([MaybeUninit::uninit(); 2 * MAX_ELEMENT]));
    let (index, value) =
        (&mut index[..extents.len()], Arena(&mut room.0).take(target.size, target.align));
    loop {
        for ((run, counter), input) in runs.iter_mut().zip(&mut counters).zip(inputs) {
            *run = input.at(index);
            if input.is_counter {
                *counter = run.addr() as u64;
                *run = core::ptr::from_ref(counter).cast();
            }
        }
        // SAFETY: each run is one element of its input, and the value has room of its own.
        unsafe {
            formula.run(&runs, value, 1);
            target.at(index).copy_from_nonoverlapping(value, target.size);
        }
        if !advance(index, extents) {
            break;
        }
    }
}

/// How much of the last axis the tiles take before they move on along the others. Where each step
/// on it reads another page of the guide, the next sweep then finds those pages' entries in a cache.
fn band(grid: &Grid, guide: Option<&Operand>) -> usize {
    let last = grid.rank - 1;
    let is_far = |guide: &Operand| {
        let slice = guide.footprint(&grid.extents[..last]);
        slice.min(guide.strides[last].unsigned_abs()) >= PIECE_BYTES
    };
    match grid.run == last && guide.is_some_and(is_far) {
        true => BAND.next_multiple_of(grid.block[last]),
        false => grid.extents[last],
    }
}

/// The input whose order in memory the tiles respect beside the target's: the largest of those
/// that run across the target, or else the largest.
fn guide(grid: &Grid, inputs: &[Operand]) -> Option<usize> {
    (0..inputs.len()).filter(|&at| !inputs[at].is_counter).max_by_key(|&at| {
        let input = &inputs[at];
        let bytes = input.footprint(&grid.extents);
        let crosses = !Order::in_memory(input, grid.rank).iter().rev().is_sorted();
        (crosses && bytes > SMALL_TILE_BYTES, bytes)
    })
}

/// Grows the tiles until their rows are long in both the target and the guide, and picks the run.
fn shape_tiles(
    grid: &mut Grid,
    target: &Operand,
    inputs: &[Operand],
    guide: Option<&Operand>,
    in_place: bool,
    most_bytes: usize,
) {
    let extents = &grid.extents[..grid.rank];
    let scattered = !target.is_packed(0, extents) || in_place;
    let staged = inputs.iter().map(|input| input.size).sum::<usize>();
    let bytes = (staged + if scattered { target.size } else { 0 }).max(1);
    let guide = guide.unwrap_or(target);
    let sides = [(grid.order, target.size), (Order::in_memory(guide, grid.rank), guide.size)];
    loop {
        let rows = sides
            .iter()
            .filter_map(|(order, size)| grid.frontier(order).map(|(axis, len)| (len * size, axis)));
        let Some((row_bytes, axis)) = rows.min_by_key(|&(bytes, _)| bytes) else { break };
        let enough = row_bytes >= LONG_ROW_BYTES && 2 * grid.volume() * bytes > SMALL_TILE_BYTES;
        if enough || !grid.grow(axis, most_bytes / bytes) {
            break;
        }
    }

    grid.balance();

    // A longer run costs nothing if no operand has to be staged for it, and is worth the staging
    // if the run is short.
    while grid.run > 0 && grid.block[grid.run] == grid.extents[grid.run] {
        let packed = |operand: &Operand, first| operand.is_packed(first, grid.block());
        let loses = |operand: &Operand| packed(operand, grid.run) && !packed(operand, grid.run - 1);
        let len = grid.run_len(&grid.block);
        let is_short = len * target.size < PIECE_BYTES / 4;
        if len >= 16 && (loses(target) || !is_short && inputs.iter().any(loses)) {
            break;
        }
        grid.run -= 1;
    }
}

struct Tiles<'a> {
    grid: Grid,
    target: Operand,
    inputs: &'a [Operand],
    guide: Option<&'a Operand>,
    formula: Option<Formula<'a>>,
    streams: bool,
}

impl Tiles<'_> {
    /// Writes these tiles, with so many bytes of scratch memory.
    ///
    /// # Safety
    ///
    /// As for [`assign`].
    unsafe fn run_in<const BYTES: usize>(&self, tiles: Range<usize>, is_split: bool) {
        // SAFETY: the contract is the same, and the bytes are `MaybeUninit` themselves.
        threads::with_room::<[MaybeUninit<u8>; BYTES]>(is_split, &mut |room| unsafe {
            self.run(tiles.clone(), room.assume_init_mut());
        });
    }

    /// Writes these tiles.
    ///
    /// # Safety
    ///
    /// As for [`assign`].
    #[inline(never)] // Keeps the feeds out of the frames that split the work.
    unsafe fn run(&self, tiles: Range<usize>, scratch: &mut [MaybeUninit<u8>]) {
        let Self { grid, target, formula, .. } = self;
        let mut arena = Arena(scratch);
        let mut stages = [const { None }; FUSED_INPUTS];
        let mut feeds = Feeds::new(grid, self.inputs, &mut stages, &mut arena);
        let mut prefetcher = self.guide.and_then(|guide| Prefetcher::new(grid, guide));
        let mut streamer = Streamer::new();

        // Values go straight to the target, or through a piece, or through a tile that is scattered.
        let mut scatter = (!target.is_packed(grid.run, grid.block())).then(|| {
            let buffer = if formula.is_some() { arena.tile(grid, target) } else { feeds.first() };
            (buffer, TileCopier::new(target, &buffer))
        });
        let through_piece = self.streams || formula.is_some_and(|formula| formula.in_place);
        let piece = arena.take(PIECE_BYTES, target.align);
        let far = self.streams || prefetcher.is_some();
        // Longer bursts of prefetches would stall.
        let widest =
            target.size.max(prefetcher.as_ref().and(self.guide).map_or(0, |guide| guide.size));
        let piece_len = if far || through_piece { PIECE_BYTES / widest } else { usize::MAX };

        let mut next = grid.tile(tiles.start);
        for _ in tiles {
            let tile = next;
            next = grid.next(tile);
            let (rows, len) = (&tile.shape[..grid.run], grid.run_len(&tile.shape));
            let row_count: usize = rows.iter().product();
            if let Some(prefetcher) = &mut prefetcher {
                prefetcher.aim(&next, row_count * len.div_ceil(piece_len));
            }
            // SAFETY: the tile lies in the nest, and each piece in the tile. Each of `to`, `piece`
            // and `from` is packed and aligned there. A formula writes straight to the target only
            // if no input is the target, and a streamed target is no input.
            unsafe {
                feeds.load(&tile);
                let corner = target.at(&tile.origin);
                let source = if formula.is_none() { feeds.first() } else { *target };
                let sink =
                    scatter.as_ref().map_or(Operand { address: corner, ..*target }, |it| it.0);
                let mut row = [0; MAX_RANK];
                let row = &mut row[..grid.run];
                for number in 0..row_count {
                    let mut first = 0;
                    while first < len {
                        let part = piece_len.min(len - first);
                        let (skip, bytes) = (first * target.size, part * target.size);
                        let to = sink.at(row).wrapping_add(skip);
                        prefetcher.iter_mut().for_each(Prefetcher::step);
                        let from = match formula {
                            None if scatter.is_some() => None,
                            None => Some(source.at(row).add(skip)),
                            Some(formula) => {
                                let indirect = through_piece && scatter.is_none();
                                let out = if indirect { piece } else { to };
                                feeds.evaluate(formula, (row, first, part), out);
                                indirect.then_some(piece)
                            }
                        };
                        match from {
                            Some(from) if self.streams => streamer.write(number, to, from, bytes),
                            Some(from) => to.copy_from_nonoverlapping(from, bytes),
                            None => {}
                        }
                        first += part;
                    }
                    advance(row, rows);
                }
                if let Some((buffer, copier)) = &mut scatter {
                    let from = if formula.is_some() { buffer.address } else { source.address };
                    copier.run(&tile.shape, corner, from);
                }
            }
        }
    }
}
