//! Runs a grid that was given by hand: block after block, and one thread at a time.
//!
//! A fiber runs a block's threads in order until one of them waits. That thread keeps the fiber, and
//! another fiber takes over the rest. So a kernel that never waits needs one fiber, the order is
//! always the same, and threads that wait for each other in vain are an error, not a hang.

use std::boxed::Box;
use std::cell::{Cell, OnceCell};
use std::iter::repeat_n;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::string::String;
use std::vec::Vec;
use std::{format, vec};

use super::fiber::Fiber;
use super::run::text;
use super::{Team, Trade, Wait};
use crate::heap;
use crate::kernel::Grid;
use crate::kernel::parameter::Site;
use crate::kernel::thread::{Position, WARP};
use crate::shape::MAX_RANK;

/// A piece of shared memory, with the alignment that it has on a GPU.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Line([u8; 16]);

/// Calls `body` for each thread of the grid, and stops at the first that fails.
pub fn run(grid: Grid, body: &(dyn Fn(&Site<'_>) + Sync)) -> Result<(), String> {
    let lines = repeat_n(Line([0; 16]), grid.shared_bytes().div_ceil(size_of::<Line>()));
    let mut memory = heap::collect("shared memory", lines).map_err(|error| format!("{error}"))?;
    let count = grid.threads().iter().product();
    let waits = vec![Cell::new(None); count];
    let block = Block {
        grid,
        body,
        memory: memory.as_mut_ptr().cast(),
        index: Cell::default(),
        started: Cell::new(0),
        waits: &waits,
        trap: OnceCell::new(),
    };
    let mut scheduler = Scheduler {
        block: &block,
        work: &|pause| block.work(pause),
        fibers: Vec::new(),
        idle: Vec::new(),
        held: vec![0; count],
    };
    (0..grid.blocks().iter().product()).try_for_each(|number| {
        // As a float this is NaN, so that a read before the first write shows in the result.
        // SAFETY: these are the vector's bytes, and no thread runs between two blocks.
        unsafe { block.memory.write_bytes(0xff, grid.shared_bytes()) };
        let index = place(number, grid.blocks());
        block.index.set(index);
        block.started.set(0);
        scheduler.run_block().map_err(|message| format!("in block {index:?}, {message}"))
    })
}

fn place(number: usize, [x, y, _]: [usize; 3]) -> [usize; 3] {
    [number % x, number / x % y, number / x / y]
}

/// The running block, which the scheduler and the fibers use in turn.
struct Block<'a> {
    grid: Grid,
    body: &'a (dyn Fn(&Site<'_>) + Sync),
    memory: *mut u8,
    index: Cell<[usize; 3]>,
    /// How many threads have started.
    started: Cell<usize>,
    /// What each thread waits for.
    waits: &'a [Cell<Option<Wait>>],
    trap: OnceCell<String>,
}

impl Block<'_> {
    /// A fiber's life: in each block that needs it, it runs the threads that have not started.
    fn work(&self, pause: &dyn Fn() -> bool) {
        loop {
            while self.started.get() < self.waits.len() {
                self.run_thread(self.started.replace(self.started.get() + 1), pause);
            }
            if !pause() {
                return;
            }
        }
    }

    fn run_thread(&self, number: usize, pause: &dyn Fn() -> bool) {
        let own = &self.waits[number];
        let wait = |wait| {
            own.set(Some(wait));
            if !pause() {
                // The launch has failed, so what this thread waits for will not come.
                resume_unwind(Box::new(()));
            }
        };
        let (threads, blocks) = (self.grid.threads(), self.grid.blocks());
        let thread = place(number, threads);
        let position = Position { thread, block: self.index.get(), threads, blocks };
        let team = Team { wait: &wait, memory: self.memory };
        let site = Site { index: [0; MAX_RANK], position, team };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (self.body)(&site))) {
            self.trap.get_or_init(|| format!("thread {thread:?} trapped: {}", text(panic)));
            self.started.set(self.waits.len());
        }
    }
}

struct Scheduler<'a> {
    block: &'a Block<'a>,
    work: &'a dyn Fn(&dyn Fn() -> bool),
    fibers: Vec<Fiber<'a>>,
    idle: Vec<usize>,
    /// The fiber of each thread that waits.
    held: Vec<usize>,
}

impl Scheduler<'_> {
    fn run_block(&mut self) -> Result<(), String> {
        let Block { waits, started, .. } = self.block;
        while started.get() < waits.len() {
            let fiber = self.idle.pop().map_or_else(|| self.spawn(), Ok)?;
            self.fibers[fiber].resume();
            self.settle(started.get() - 1, fiber)?;
        }
        while self.idle.len() < self.fibers.len() {
            // Each warp runs as far as it can alone, which keeps its stacks in the cache.
            for first in (0..waits.len()).step_by(WARP) {
                self.run_warp(first)?;
            }
            let trades = |wait: &Cell<_>| matches!(wait.get(), Some(Wait::Block(_)));
            let of_block = |wait| if let Some(Wait::Block(it)) = wait { Some(it) } else { None };
            if waits.iter().any(trades) && !trade(waits, of_block) {
                return Err(format!("not all {} threads reduce over the block", waits.len()));
            }
            self.release(0, waits.len())?;
        }
        Ok(())
    }

    /// Serves one warp's shuffles until each of its threads has returned or waits for the block.
    fn run_warp(&mut self, first: usize) -> Result<(), String> {
        let waits = &self.block.waits[first..self.block.waits.len().min(first + WARP)];
        let of_warp = |wait| if let Some(Wait::Warp(it, _)) = wait { Some(it) } else { None };
        while let Some(lanes) = waits.iter().find_map(|wait| match wait.get() {
            Some(Wait::Warp(_, lanes)) => Some(lanes),
            _ => None,
        }) {
            if lanes != waits.len() || !trade(waits, of_warp) {
                return Err(format!("not all {lanes} lanes of warp {} shuffle", first / WARP));
            }
            self.release(first, first + lanes)?;
        }
        Ok(())
    }

    /// Lets each of these threads that waits run on.
    fn release(&mut self, mut number: usize, end: usize) -> Result<(), String> {
        while number < end {
            if self.block.waits[number].replace(None).is_some() {
                let fiber = self.held[number];
                self.fibers[fiber].resume();
                self.settle(number, fiber)?;
            }
            number += 1;
        }
        Ok(())
    }

    /// Notes why a fiber has paused, whose last thread was `number`.
    #[inline(always)]
    fn settle(&mut self, number: usize, fiber: usize) -> Result<(), String> {
        if self.block.waits[number].get().is_some() {
            self.held[number] = fiber;
            return Ok(());
        }
        self.idle.push(fiber);
        self.block.trap.get().cloned().map_or(Ok(()), Err)
    }

    fn spawn(&mut self) -> Result<usize, String> {
        // SAFETY: `run` drops the scheduler and so its fibers. The kernel is `Sync`, and the rest of
        // the block is plain data.
        self.fibers.push(unsafe { Fiber::new(self.work) }?);
        Ok(self.fibers.len() - 1)
    }
}

/// Gives each thread the value that it asks for, unless one of them has no `part` of the right size.
fn trade(waits: &[Cell<Option<Wait>>], part: impl Fn(Option<Wait>) -> Option<Trade>) -> bool {
    for wait in waits {
        let Some(to) = part(wait.get()) else { return false };
        match waits.get(to.from).and_then(|wait| part(wait.get())) {
            // SAFETY: both threads are waiting, so these are two of their variables, of this size.
            // An element has no padding, and any bytes are one.
            Some(from) if from.size == to.size => unsafe {
                to.gets.copy_from_nonoverlapping(from.gives, to.size);
            },
            _ => return false,
        }
    }
    true
}
