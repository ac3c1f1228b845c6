//! Reduces an expression over any axes, tile by tile.
//!
//! Tiles follow the largest input through memory. Their run lies along a long axis, kept or
//! reduced, and short axes inside it are transposed out of the way as the inputs are staged.

use core::mem::MaybeUninit;
use core::ops::Range;

use super::feed::{Arena, Feeds, TileCopier, scratch_for};
use super::grid::{Grid, Order, Tile};
use super::traffic::Prefetcher;
use crate::host::fold::{Batch, Folder, MAX_STATES, States, VECTOR, positions};
use crate::host::formula::Formula;
use crate::host::operand::{Index, Operand, advance, offset, plan};
use crate::host::simd::Aligned;
use crate::host::threads;
use crate::layout::ByteStrides;
use crate::program::FUSED_INPUTS;
use crate::shape::MAX_RANK;

/// The most bytes in a tile of an expression's inputs and values, which stays in the first cache.
const TILE_BYTES: usize = 32 << 10;

/// The bytes in a tile of one tensor that is staged. A larger one is prefetched in bursts that stall.
const STAGED_BYTES: usize = 4 << 10;

/// The bytes in a tile that is read where it lies.
const DIRECT_BYTES: usize = 128 << 10;

/// A smaller input is read faster with no prefetches.
const FAR_BYTES: usize = 8 << 20;

/// The fewest elements in short rows that are worth joining.
const JOINED: usize = 2048;

/// Reduces the values of `formula`, or without one the only input, to `target` with extents `kept`.
///
/// # Safety
///
/// The operands are those of a job, `inputs` are the formula's and `folder` is for its elements. No
/// extent is zero, and no element is larger than `MAX_ELEMENT`.
pub unsafe fn reduce(
    (target, kept): (&Operand, &[usize]),
    extents: &[usize],
    inputs: &mut [Operand],
    formula: Option<Formula<'_>>,
    folder: &Folder,
) {
    let (mut target, mut position, mut reduced) = (*target, Operand::counter([0; MAX_RANK]), 1);
    for axis in (0..extents.len()).rev().filter(|&axis| kept[axis] == 1) {
        target.strides[axis] = 0;
        position.strides[axis] = if folder.locates { reduced as isize } else { 0 };
        reduced *= extents[axis];
    }
    let largest = inputs.iter().max_by_key(|input| input.footprint(extents));
    let mut heads = [*largest.unwrap_or(&target), target, position];
    let mut grid = Grid::new(&plan::<{ FUSED_INPUTS + 3 }>(extents, &mut heads, inputs));

    // A mutable view does not overlap itself, so the target moves along exactly the kept axes.
    let is_kept = heads[1].strides.map(|stride| stride != 0);
    let staged = inputs.iter().map(|input| input.size).sum::<usize>() + folder.item;
    let long = 32.max(128 / folder.item).min(TILE_BYTES / 2 / staged);
    let long_row = if folder.takes_short_rows { VECTOR / folder.item } else { long };
    // Many short rows with no gap are read as a few long ones.
    let joins = grid.rank.checked_sub(2).is_some_and(|first| {
        let extents = &grid.extents[..grid.rank];
        is_kept[first..grid.rank] == [false, true]
            && extents[first] * extents[first + 1] >= JOINED
            && heads[0].is_packed(first, extents)
    });
    let long =
        if joins && folder.item >= 4 && formula.is_none() && !folder.locates { 1 } else { long };
    let order =
        shape_tiles(&mut grid, &is_kept, (long, long_row, folder.capacity()), |grid, run| {
            let is_direct =
                formula.is_none() && heads[0].is_packed(run.start, &grid.block[..run.end]);
            match formula {
                _ if is_direct => DIRECT_BYTES / folder.item,
                None => STAGED_BYTES / folder.item,
                Some(_) => TILE_BYTES / staged,
            }
        });
    for operand in heads.iter_mut().chain(&mut *inputs) {
        operand.strides = order.arrange(&operand.strides, 0);
    }
    let ([lead, target, position], is_kept) = (heads, order.arrange(&is_kept, false));

    let (mut slots, mut states) = ([0; MAX_RANK], 1);
    for axis in (0..grid.rank).rev().filter(|&axis| is_kept[axis]) {
        slots[axis] = states as isize;
        states *= grid.block[axis];
    }
    let depth = (0..grid.rank).filter(|&axis| !is_kept[axis]).map(|axis| grid.along(axis));
    let depth = depth.product();
    let job = Tiles {
        grid,
        lead,
        target,
        position,
        inputs,
        formula,
        folder,
        slots,
        states,
        depth,
        reduced,
    };
    let groups = grid.count() / depth;
    // SAFETY: groups write different results. A node may be evaluated on several threads.
    unsafe {
        let share = threads::share(groups, depth * grid.volume());
        threads::spread(0..groups, share, &|groups| job.run(groups));
    }
}

/// Shapes the tiles of a grid whose axes are in memory order, and moves the run's axes to the end,
/// behind the innermost axis of the other kind. Gives the new order of the old axes.
///
/// A run of `long` elements is long enough, or of `long_row` along a reduced axis.
/// `capacity` tells how many elements a tile may hold, given the run's axes.
fn shape_tiles(
    grid: &mut Grid,
    is_kept: &[bool; MAX_RANK],
    (long, long_row, most_states): (usize, usize, usize),
    capacity: impl Fn(&Grid, Range<usize>) -> usize,
) -> Order {
    // Only kept axes share a run, since a position must rise or fall evenly along it.
    let extents = grid.extents;
    let len = |run: &Range<usize>| extents[run.clone()].iter().product::<usize>();
    let runs = (0..grid.rank).map(|last| {
        let mut run = last..last + 1;
        while len(&run) < long && run.start > 0 && is_kept[last] && is_kept[run.start - 1] {
            run.start -= 1;
        }
        run
    });
    let worth = |run: &Range<usize>| match len(run) {
        len if !is_kept[run.start] && len >= long_row => long,
        len => len.min(long),
    };
    let run = runs.max_by_key(worth).expect("a grid has an axis");
    let across = (0..grid.rank).rfind(|&axis| is_kept[axis] != is_kept[run.start]);

    grid.block[run.clone()].copy_from_slice(&extents[run.clone()]);
    grid.block[run.start] = extents[run.start].min(2);
    let capacity = capacity(grid, run.clone());
    let grow = |grid: &mut Grid, axis: usize, limit: usize| {
        let reduced = (0..grid.rank).filter(|&axis| !is_kept[axis]).map(|axis| grid.block[axis]);
        let states = most_states.saturating_mul(reduced.product());
        let capacity = if is_kept[axis] { capacity.min(states) } else { capacity };
        while grid.block[axis] < limit && grid.grow(axis, capacity) {}
    };
    grow(grid, run.start, long.div_ceil(len(&(run.start + 1..run.end))));
    if let Some(across) = across.filter(|&axis| !is_kept[axis]) {
        grow(grid, across, 8);
    }
    (0..grid.rank).rev().for_each(|axis| grow(grid, axis, usize::MAX));

    let others = (0..grid.rank).rev().filter(|&axis| !run.contains(&axis) && Some(axis) != across);
    let order = Order::new(run.clone().rev().chain(across).chain(others));
    let moved = |old| order.iter().rev().position(|axis| axis == old).expect("no axis is lost");
    // The tiles that make one group of results are numbered in a row.
    let kind = |kept| (0..grid.rank).rev().filter(move |&axis| is_kept[axis] == kept);
    grid.order = Order::new(kind(false).chain(kind(true)).map(moved));
    (grid.extents, grid.block) = (order.arrange(&extents, 1), order.arrange(&grid.block, 1));
    grid.run = grid.rank - run.len();
    order
}

struct Tiles<'a> {
    grid: Grid,
    lead: Operand,
    target: Operand,
    position: Operand,
    inputs: &'a [Operand],
    formula: Option<Formula<'a>>,
    folder: &'a Folder,
    /// The strides of a tile's states, counted in states, and their number.
    slots: ByteStrides,
    states: usize,
    /// The tiles in a group, which share their states.
    depth: usize,
    /// The items behind each result.
    reduced: usize,
}

impl Tiles<'_> {
    /// Writes the results of these groups.
    ///
    /// # Safety
    ///
    /// As for [`reduce`].
    unsafe fn run(&self, groups: Range<usize>) {
        let strides = self.slots.map(|slot| slot * self.target.size as isize);
        let mut copier = TileCopier::new(&self.target, &Operand { strides, ..self.target });
        // SAFETY: `fold` and `fold_in_halves` leave the states of the tile's group.
        let mut finish =
            |states: &States, tile: &Tile| unsafe { self.finish(states, tile, &mut copier) };
        let share = threads::share(self.depth, self.grid.volume());
        // SAFETY: the contract is the same, the tiles are whole groups, and states are `MaybeUninit`.
        threads::with_room::<Aligned<States>>(share < self.depth, &mut |room| unsafe {
            let Aligned(states) = room.assume_init_mut();
            if share >= self.depth {
                let tiles = groups.start * self.depth..groups.end * self.depth;
                return self.fold(tiles, self.depth, states, &mut finish);
            }
            for first in groups.clone().map(|group| group * self.depth) {
                self.fold_in_halves(first..first + self.depth, share, states);
                finish(states, &self.grid.tile(first));
            }
        });
    }

    /// Writes the results of the tile's group.
    ///
    /// # Safety
    ///
    /// As for [`reduce`]. `states` are the group's, and `copier` leads from their slots to the target.
    #[inline(never)] // Keeps the results out of the frames that split the work.
    unsafe fn finish(&self, states: &States, tile: &Tile, copier: &mut TileCopier) {
        let mut results = const { MaybeUninit::<Aligned<[u64; MAX_STATES]>>::uninit() };
        let results = results.as_mut_ptr().cast();
        let shape: Index =
            core::array::from_fn(|axis| if self.slots[axis] == 0 { 1 } else { tile.shape[axis] });
        // SAFETY: a result has at most 8 bytes, and the tile's kept axes lie in the target.
        unsafe {
            (self.folder.finish)(states.as_ptr().cast(), self.states, results, self.reduced);
            copier.run(&shape, self.target.at(&tile.origin), results);
        }
    }

    /// Sets `states` to the fold of some tiles of one group, of which a thread takes `share`.
    ///
    /// # Safety
    ///
    /// As for [`reduce`].
    unsafe fn fold_in_halves(&self, tiles: Range<usize>, share: usize, states: &mut States) {
        // SAFETY: each half has states of its own, which are `MaybeUninit`, and has started them
        // before the merge.
        unsafe {
            if tiles.len() <= share {
                return self.fold(tiles.clone(), tiles.len(), states, &mut |_, _| ());
            }
            let middle = tiles.start.midpoint(tiles.end);
            threads::with_room::<Aligned<States>>(true, &mut |room| {
                let Aligned(others) = room.assume_init_mut();
                threads::join(
                    &mut || self.fold_in_halves(tiles.start..middle, share, states),
                    &mut || self.fold_in_halves(middle..tiles.end, share, others),
                );
                (self.folder.merge)(
                    states.as_mut_ptr().cast(),
                    others.as_ptr().cast(),
                    self.states,
                );
            });
        }
    }

    /// Folds each `depth` of the tiles into fresh states, and hands those to `finish`.
    ///
    /// # Safety
    ///
    /// As for [`reduce`]. Each `depth` of the tiles belong to one group.
    #[inline(never)] // Keeps the scratch memory out of the frames that split the work.
    unsafe fn fold(
        &self,
        tiles: Range<usize>,
        depth: usize,
        states: &mut States,
        finish: &mut dyn FnMut(&States, &Tile),
    ) {
        let Self { grid, folder, .. } = self;
        let mut scratch = [const { MaybeUninit::uninit() }; scratch_for(TILE_BYTES)];
        let mut arena = Arena(&mut scratch);
        let mut stages = [const { None }; FUSED_INPUTS];
        let mut feeds = Feeds::new(grid, self.inputs, &mut stages, &mut arena);
        let like = Operand { size: folder.item, align: folder.item, ..self.target };
        let computed = self.formula.map(|formula| (formula, arena.tile(grid, &like)));
        let is_direct = computed.is_none() && self.lead.is_packed(grid.run, grid.block());
        let is_far = is_direct && self.lead.footprint(&grid.extents) >= FAR_BYTES;
        let mut prefetcher = Prefetcher::new(grid, &self.lead).filter(|_| !is_direct);

        let mut next = grid.tile(tiles.start);
        for number in 0..tiles.len() {
            let tile = next;
            next = grid.next(tile);
            // SAFETY: the tile lies in the nest, the buffer has room for it, and the states are
            // started before their first use.
            unsafe {
                if number.is_multiple_of(depth) {
                    (folder.start)(states.as_mut_ptr().cast(), self.states);
                }
                let (rows, len) = (&tile.shape[..grid.run], grid.run_len(&tile.shape));
                let row_count = if computed.is_some() { rows.iter().product() } else { 0 };
                if let Some(prefetcher) = &mut prefetcher {
                    prefetcher.aim(&next, 2 + row_count);
                    prefetcher.step();
                }
                feeds.load(&tile);
                prefetcher.iter_mut().for_each(Prefetcher::step);
                if let Some((formula, buffer)) = &computed {
                    let mut row = [0; MAX_RANK];
                    for _ in 0..row_count {
                        prefetcher.iter_mut().for_each(Prefetcher::step);
                        let row = &mut row[..grid.run];
                        feeds.evaluate(formula, (row, 0, len), buffer.at(row));
                        advance(row, rows);
                    }
                }
                let values = computed.map_or_else(|| feeds.first(), |it| it.1);
                self.fold_tile(&tile, (&values, is_far), states);
            }
            if (number + 1).is_multiple_of(depth) {
                finish(states, &tile);
            }
        }
    }

    /// Folds the `values` of one tile, which are packed along the run.
    ///
    /// # Safety
    ///
    /// The values are readable and of the folder's type, and the states are started.
    unsafe fn fold_tile(
        &self,
        tile: &Tile,
        (values, is_far): (&Operand, bool),
        states: &mut States,
    ) {
        let states = states.as_mut_ptr().cast::<u8>();
        let Self { grid, folder, slots, .. } = self;
        let keeps_run = slots[grid.run] != 0;
        // The axis before the run gives the rows of a batch, if it is of the other kind.
        let across = grid.run.checked_sub(1).filter(|&axis| (slots[axis] != 0) != keeps_run);
        let (fold, reduced) =
            if keeps_run { (folder.columns, across) } else { (folder.rows, Some(grid.run)) };
        let outer = &tile.shape[..across.unwrap_or(grid.run)];
        let corner = self.position.at(&tile.origin).addr() as isize;
        let mut index = [0; MAX_RANK];
        for _ in 0..outer.iter().product() {
            let index = &mut index[..outer.len()];
            let slot = offset(index, slots) as usize;
            let batch = Batch {
                values: values.at(index),
                pitch: across.map_or(0, |axis| values.strides[axis]),
                rows: across.map_or(1, |axis| tile.shape[axis]),
                len: grid.run_len(&tile.shape),
                is_far,
                states: states.wrapping_add(slot * folder.state),
                positions: positions(states).wrapping_add(slot),
                position: (corner + offset(index, &self.position.strides)) as i64,
                step: reduced.map_or(0, |axis| self.position.strides[axis] as i64),
            };
            // SAFETY: the batch is part of the tile. Its kept axes are the last kept ones, along
            // which the states are packed.
            unsafe { fold(&batch) };
            advance(index, outer);
        }
    }
}
