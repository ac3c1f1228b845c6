//! Runs a job with folds in it, on one cache-sized block of rows after another.
//!
//! Where whole rows fit in a block, each value is computed once and the inputs are read once.
//! Longer rows are crossed once for each round of folds, and once more for the result.

use core::mem::MaybeUninit;
use core::ops::Range;

use super::fold::Batch;
use super::mover::Mover;
use super::operand::{Index, Operand, plan};
use super::registers::{Allotment, Block, Registers};
use super::simd::Aligned;
use super::tiled::{Grid, Order, Prefetcher, Tile, count_into};
use super::{TILES, threads};
use crate::layout::ByteStrides;
use crate::program::{AxisSet, Id, Job, MAX_FOLDS, MAX_INPUTS, Stages, ValueSet};
use crate::{Error, MAX_RANK, Result};

/// The memory for registers and for the states of folds.
const SCRATCH: usize = if TILES { 104 << 10 } else { 4 << 10 };
/// Rows are added to a block until its registers take this much, which the first cache holds.
const CACHED: usize = SCRATCH / 4;
/// A row of this many adjacent elements is folded along itself, and a shorter one beside others.
const LONG_ROW: usize = 32;
/// The rows that lie side by side in a block: as few as fill cache lines, and as many as pay.
const BESIDE: Range<usize> = 32..512;
/// The most operands: the inputs, those that folds became, and three more.
const OPERANDS: usize = MAX_INPUTS + MAX_FOLDS + 6;

/// Runs a job whose folds, if any, are all along `axes`.
///
/// # Errors
///
/// If the registers for one element do not fit in the scratch memory.
pub fn run(job: &Job<'_, ()>, axes: AxisSet) -> Result<()> {
    match job.inputs().count() {
        ..=13 => with_operands::<16>(job, axes),
        _ => with_operands::<OPERANDS>(job, axes),
    }
}

#[inline(never)]
fn with_operands<const N: usize>(job: &Job<'_, ()>, axes: AxisSet) -> Result<()> {
    let mut operands = [Operand::counter([0; MAX_RANK]); N];
    let (heads, inputs) = operands.split_at_mut(3);
    let inputs = &mut inputs[..job.inputs().count()];
    inputs.iter_mut().zip(job.inputs()).for_each(|(operand, (_, input))| *operand = input.into());
    let mut target = Operand::of(job.target);
    (0..job.extents.len())
        .filter(|&axis| job.target.extents[axis] == 1)
        .for_each(|axis| target.strides[axis] = 0);
    // This one moves along exactly the other axes, so that the planner merges none with a row's.
    let mut kept = target;
    axes.iter().for_each(|axis| kept.strides[axis] = 0);
    let lead = [&target].into_iter().chain(&*inputs).max_by_key(|it| it.footprint(&job.extents));
    heads.copy_from_slice(&[*lead.unwrap_or(&target), target, kept]);
    let extents = plan::<N>(&job.extents, heads, inputs);

    let is_kept = |axis: &usize| heads[2].strides[*axis] != 0;
    let all = 0..extents.len();
    let rows: usize = all.clone().filter(is_kept).map(|axis| extents[axis]).product();
    let len = extents.iter().product::<usize>() / rows;
    let inner = all.clone().rfind(|&axis| heads[0].strides[axis] != 0);
    let is_along = inner.is_some_and(|axis| !is_kept(&axis));
    let by_rows = is_along && len >= LONG_ROW || rows < 8 && len > rows;

    // The axes of one kind go before those of the other, so that a packed block is a matrix.
    let kind = |kept: bool| all.clone().filter(move |axis| is_kept(axis) == kept);
    let order = Order::new(kind(by_rows).chain(kind(!by_rows)).rev());
    let (outer, mut grid) = (kind(by_rows).count(), Grid::new(&extents));
    grid.extents = order.arrange(&grid.extents, 1);
    let [kept, reduced] =
        if by_rows { [0..outer, outer..grid.rank] } else { [outer..grid.rank, 0..outer] };
    for operand in heads.iter_mut().chain(&mut *inputs) {
        operand.strides = order.arrange(&operand.strides, 0);
    }

    let stages = job.stages(axes);
    let allotment = Allotment::new(job.program, job.live, stages.along);
    let folders = || job.live.iter().filter_map(|id| job.program.stage(id)?.host);
    // Such a fold needs room for positions, and is only ever at the root of a job that tiles take.
    assert!(folders().all(|folder| !folder.locates));
    let states = folders().map(|folder| folder.state.next_multiple_of(8)).sum::<usize>();
    let capacity =
        |rows: usize, bytes: usize| allotment.capacity(rows, bytes.saturating_sub(rows * states));
    let Some((most_rows, most_len)) = block_size(capacity, rows, len, by_rows) else {
        let bytes = allotment.bytes(1, 1) + states;
        return Err(Error::OutOfMemory { op: job.op, memory: "stack", bytes });
    };
    fill_axes(&mut grid, kept.clone(), most_rows);
    fill_axes(&mut grid, reduced.clone(), most_len);
    // The blocks of one group of rows are numbered one after another.
    grid.order = Order::new(reduced.clone().rev().chain(kept.clone().rev()));

    let depth = reduced.clone().map(|axis| grid.along(axis)).product();
    let (target, in_place) = (heads[1], job.inputs().any(|(_, input)| input.is_target));
    let (root, stages, allotment) = (job.root, &stages, &allotment);
    let work = Blocks {
        grid,
        kept,
        reduced,
        by_rows,
        depth,
        len,
        states,
        target,
        inputs,
        in_place,
        root,
        stages,
        allotment,
    };
    let groups = grid.count() / depth;
    // SAFETY: the job vouches for the operands. Groups write different rows, and read the target
    // only in their own. A program may run on several threads.
    unsafe {
        let share = threads::share(groups, depth * grid.volume());
        threads::spread(0..groups, share, &|some| {
            threads::with_room(share < groups, &mut |room| work.run(some.clone(), room));
        });
    }
    Ok(())
}

/// The most rows in a block, and the most elements of each. `capacity` gives the elements that fit
/// in so many bytes beside the narrow registers of so many rows.
fn block_size(
    capacity: impl Fn(usize, usize) -> usize,
    rows: usize,
    len: usize,
    by_rows: bool,
) -> Option<(usize, usize)> {
    let halvings = |most: usize| {
        core::iter::successors(Some(most.min(rows)), |&count| (count > 1).then_some(count / 2))
    };
    let whole = |least: usize, bytes: usize| {
        let mut counts = halvings(BESIDE.end).take_while(|&count| count >= least.min(rows));
        counts.find(|&count| capacity(count, bytes) / count >= len)
    };
    let least = if by_rows { 1 } else { BESIDE.start };
    let cached = whole(if by_rows { 1 } else { 4 * least }, CACHED);
    if let Some(count) =
        cached.or_else(|| whole(least, SCRATCH / 2)).or_else(|| whole(least, SCRATCH))
    {
        return Some((count, len));
    }
    let piece = |count: usize, bytes| Some((count, capacity(count, bytes) / count));
    let pieces = halvings(if by_rows { 1 } else { BESIDE.end });
    let long = pieces
        .filter_map(|count| piece(count, if by_rows { CACHED } else { SCRATCH }))
        .find(|it| it.1 >= 8);
    long.or(piece(1, SCRATCH)).filter(|it| it.1 > 0)
}

/// Makes a block span these axes from the innermost out, as far as `room` elements go.
fn fill_axes(grid: &mut Grid, axes: Range<usize>, mut room: usize) {
    for axis in axes.rev() {
        grid.block[axis] = grid.extents[axis].min(room).max(1);
        room /= grid.extents[axis];
    }
}

struct Blocks<'a> {
    grid: Grid,
    /// The axes that tell rows apart, and those along a row.
    kept: Range<usize>,
    reduced: Range<usize>,
    by_rows: bool,
    /// The blocks that a row is cut into, and its elements.
    depth: usize,
    len: usize,
    /// The bytes in the states of all folds for one row.
    states: usize,
    target: Operand,
    inputs: &'a [Operand],
    in_place: bool,
    root: Id,
    stages: &'a Stages,
    allotment: &'a Allotment<'a>,
}

/// What one thread works with.
struct Bench<'a> {
    registers: Registers<'a>,
    /// The states of the folds in order, each with room for `rows`.
    states: *mut u8,
    rows: usize,
    /// For the largest input, and for the target unless it is an input.
    prefetchers: [Option<Prefetcher>; 2],
}

/// Whether a block is the first of its rows, and whether it is the last.
type Ends = (bool, bool);

impl Blocks<'_> {
    /// Writes the results of these groups of rows.
    ///
    /// # Safety
    ///
    /// The operands are those of a job.
    #[inline(never)] // Keeps the registers out of the frames that split the work.
    unsafe fn run(
        &self,
        groups: Range<usize>,
        room: &mut MaybeUninit<Aligned<[MaybeUninit<u8>; SCRATCH]>>,
    ) {
        // SAFETY: the bytes are `MaybeUninit` themselves.
        let Aligned(scratch) = unsafe { room.assume_init_mut() };
        let rows = self.grid.block[self.kept.clone()].iter().product();
        let (states, scratch) = scratch.split_at_mut(rows * self.states);
        let registers = Registers::new(self.allotment, scratch, rows, self.grid.volume());
        let largest = self.inputs.iter().max_by_key(|it| it.footprint(&self.grid.extents));
        // The processor itself follows rows that lie along memory.
        let prefetchers = [largest, (!self.in_place).then_some(&self.target)]
            .map(|operand| Prefetcher::new(&self.grid, operand.filter(|_| !self.by_rows)?));
        let bench = &mut Bench { registers, states: states.as_mut_ptr().cast(), rows, prefetchers };
        let mut tile = self.grid.tile(groups.start * self.depth);
        for _ in groups {
            // SAFETY: the tiles are the grid's, and with all of a row in one, every argument of a
            // live value comes before it.
            unsafe {
                if self.depth == 1 {
                    let is_stored = self.compute(bench, &tile, &self.allotment.live, (true, true));
                    if !is_stored {
                        self.store(bench, &tile);
                    }
                    tile = self.grid.next(tile);
                } else {
                    tile = self.cross(bench, tile);
                }
            }
        }
    }

    /// Does the rows that start in the block `first`, and gives the block that follows them.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn cross(&self, bench: &mut Bench<'_>, first: Tile) -> Tile {
        let Allotment { program, live, along, .. } = self.allotment;
        let (last_round, mut tile) = (self.stages.after(self.root), first);
        for round in 0..=last_round {
            let is_fold = |id: Id| program.stage(id).is_some();
            let due =
                |id: &Id| !along.contains(*id) && !is_fold(*id) && self.stages.after(*id) == round;
            let folds = live.iter().filter(|&id| is_fold(id) && self.stages.after(id) == round + 1);
            let goals: ValueSet = if round == last_round {
                [self.root].into_iter().collect()
            } else {
                folds.collect()
            };
            let is_goal = |id| round < last_round && goals.contains(id);
            let is_crossed = |id| is_goal(id) || along.contains(id);
            let crossed =
                program.needs(goals, is_crossed).iter().filter(|&id| is_crossed(id)).collect();
            // SAFETY: a narrow value is computed in the first round that has its arguments, and
            // stays. Each block gets all the wide values that its goals need, in order.
            unsafe {
                self.compute(bench, &first, &live.iter().filter(due).collect(), (true, true));
                tile = first;
                for number in 0..self.depth {
                    let is_stored = self.compute(
                        bench,
                        &tile,
                        &crossed,
                        (number == 0, number + 1 == self.depth),
                    );
                    if round == last_round && !is_stored {
                        self.store(bench, &tile);
                    }
                    tile = self.grid.next(tile);
                }
            }
        }
        tile
    }

    /// A block's shape for a wide or a narrow value, and the strides of that value's register.
    fn layout(&self, tile: &Tile, is_wide: bool, size: usize) -> (Index, ByteStrides) {
        let (mut shape, mut strides, mut bytes) = (tile.shape, [0; MAX_RANK], size);
        for axis in (0..self.grid.rank).rev() {
            if is_wide || self.kept.contains(&axis) {
                strides[axis] = bytes as isize;
                bytes *= shape[axis];
            } else {
                shape[axis] = 1;
            }
        }
        (shape, strides)
    }

    /// Computes `values` for one block. True if that wrote the root to the target.
    ///
    /// # Safety
    ///
    /// The tile is the grid's, and each argument of a value is among them or still in its register.
    unsafe fn compute(
        &self,
        bench: &mut Bench<'_>,
        tile: &Tile,
        values: &ValueSet,
        (opens, closes): Ends,
    ) -> bool {
        let Allotment { program, live, along, .. } = self.allotment;
        let count = |axes: &Range<usize>| tile.shape[axes.clone()].iter().product();
        let block =
            Block { rows: count(&self.kept), len: count(&self.reduced), by_rows: self.by_rows };
        let (shape, origin) = (&tile.shape[..self.grid.rank], &tile.origin[..self.grid.rank]);
        let (mut inputs, mut next_states, mut is_stored) =
            (self.inputs.iter(), bench.states, false);
        let is_long = |id| along.contains(id) || program.stage(id).is_some();
        let steps = values.iter().filter(|&id| is_long(id)).count();
        for prefetcher in bench.prefetchers.iter_mut().flatten().filter(|_| steps > 0) {
            prefetcher.aim(&self.grid.next(*tile), steps);
        }
        for id in live.iter() {
            let (input, folder) = (
                program.input(id).and_then(|_| inputs.next()),
                program.stage(id).and_then(|it| it.host),
            );
            let states = next_states;
            next_states = states
                .wrapping_add(folder.map_or(0, |it| it.state.next_multiple_of(8) * bench.rows));
            if !values.contains(id) {
                continue;
            }
            if is_long(id) {
                bench.prefetchers.iter_mut().flatten().for_each(Prefetcher::step);
            }
            let registers = &mut bench.registers;
            // SAFETY: the block lies in each operand and fits the registers and the states. The
            // root goes straight to the target only if no input is the target.
            unsafe {
                if let Some(input) = input {
                    self.load(registers, id, input, tile);
                } else if let Some(folder) = folder {
                    if opens {
                        (folder.start)(states, block.rows);
                    }
                    let items = registers.spread(program.value(id).args()[0], block, &mut 0);
                    match self.by_rows {
                        true => (folder.rows)(&Batch::packed(
                            items,
                            block.rows,
                            block.len,
                            folder.item,
                            states,
                        )),
                        false => (folder.columns)(&Batch::packed(
                            items,
                            block.len,
                            block.rows,
                            folder.item,
                            states,
                        )),
                    }
                    if closes {
                        (folder.finish)(states, block.rows, registers.claim(id), self.len);
                    }
                } else {
                    is_stored = id == self.root
                        && along.contains(id)
                        && !self.in_place
                        && self.target.is_packed(0, shape);
                    registers.compute(id, block, is_stored.then(|| self.target.at(origin)));
                }
            }
        }
        is_stored
    }

    /// Brings an input's part of a block into its register, unless it is packed where it lies.
    ///
    /// # Safety
    ///
    /// The tile is the grid's.
    unsafe fn load(&self, registers: &mut Registers<'_>, id: Id, input: &Operand, tile: &Tile) {
        let (shape, strides) = self.layout(tile, self.allotment.along.contains(id), input.size);
        let (shape, first) = (&shape[..self.grid.rank], input.at(&tile.origin[..self.grid.rank]));
        if input.size == 0 || input.is_packed(0, shape) {
            return registers.set(id, first);
        }
        let address = registers.claim(id);
        // SAFETY: the box lies in the input, and fits the register.
        unsafe {
            match input.is_counter {
                true => count_into(
                    &Operand { address, strides, ..*input },
                    shape,
                    first.addr(),
                    &input.strides,
                ),
                false => Mover::new(input.size, shape, strides, input.strides).run(address, first),
            }
        }
    }

    /// Copies the root from where it is to the target.
    ///
    /// # Safety
    ///
    /// The root is computed for this tile of the grid.
    unsafe fn store(&self, bench: &Bench<'_>, tile: &Tile) {
        let Operand { size, strides: to, .. } = self.target;
        let (_, from) = self.layout(tile, self.allotment.along.contains(self.root), size);
        let shape: Index =
            core::array::from_fn(|axis| if to[axis] == 0 { 1 } else { tile.shape[axis] });
        // SAFETY: the caller's promise. A root that is the target itself needs no copy, and any
        // other lies apart from it.
        unsafe {
            let (first, root) = (self.target.at(&tile.origin), bench.registers.get(self.root));
            if root != first {
                Mover::new(size, &shape[..self.grid.rank], to, from).run(first, root);
            }
        }
    }
}
