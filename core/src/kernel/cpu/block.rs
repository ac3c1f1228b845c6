//! Runs a grid that was given by hand: block after block, and one thread at a time.
//!
//! A worker runs a block's threads in order until one of them waits. That thread keeps the worker's
//! stack, and another worker takes over the rest. So a kernel that never waits needs one worker, the
//! order is always the same, and threads that wait for each other in vain are an error, not a hang.

use std::boxed::Box;
use std::cell::Cell;
use std::iter::repeat_n;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::string::String;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};
use std::vec::Vec;
use std::{format, vec};

use super::run::text;
use super::{Team, Wait};
use crate::heap;
use crate::kernel::Grid;
use crate::kernel::parameter::{Address, Site};
use crate::kernel::thread::{Position, WARP};
use crate::shape::MAX_RANK;

/// A piece of shared memory, with the alignment that it has on a GPU.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Line([u8; 16]);

/// What all workers of a launch read.
struct Job<'a> {
    grid: Grid,
    memory: Address,
    body: &'a (dyn Fn(&Site<'_>) + Sync),
}

enum Order {
    Start { block: [usize; 3], first: usize },
    Resume(u32),
}

enum Report {
    Done,
    Waits { number: usize, wait: Wait },
    Panicked { number: usize, message: String },
}

/// Calls `body` for each thread of the grid, and stops at the first that fails.
pub fn run(grid: Grid, body: &(dyn Fn(&Site<'_>) + Sync)) -> Result<(), String> {
    let lines = repeat_n(Line([0; 16]), grid.shared_bytes().div_ceil(size_of::<Line>()));
    let mut memory = heap::collect("shared memory", lines).map_err(|error| format!("{error}"))?;
    let job = Job { grid, memory: Address(memory.as_mut_ptr().cast()), body };
    thread::scope(|scope| {
        let (report, reports) = channel();
        let mut workers = Workers { scope, job: &job, idle: Vec::new(), report, reports };
        (0..grid.blocks().iter().product()).try_for_each(|number| {
            // As a float this is NaN, so that a read before the first write shows in the result.
            // SAFETY: these are the vector's bytes, and no thread runs between two blocks.
            unsafe { job.memory.0.write_bytes(0xff, grid.shared_bytes()) };
            let block = place(number, grid.blocks());
            workers.run_block(block).map_err(|message| format!("in block {block:?}, {message}"))
        })
    })
}

fn place(number: usize, [x, y, _]: [usize; 3]) -> [usize; 3] {
    [number % x, number / x % y, number / x / y]
}

/// A worker ends when its sender is dropped.
struct Workers<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    job: &'env Job<'env>,
    idle: Vec<Sender<Order>>,
    report: Sender<Report>,
    reports: Receiver<Report>,
}

/// For each thread of a block that waits, what for, and its worker.
type Waiting = [Option<(Wait, Sender<Order>)>];

impl Workers<'_, '_> {
    fn run_block(&mut self, block: [usize; 3]) -> Result<(), String> {
        let mut waiting = vec![None; self.job.grid.threads().iter().product()];
        let mut first = 0;
        while first < waiting.len() {
            let worker = self.idle.pop().map_or_else(|| self.spawn(), Ok)?;
            let stopped = self.command(worker, Order::Start { block, first }, &mut waiting)?;
            first = stopped.map_or(waiting.len(), |number| number + 1);
        }
        while waiting.iter().any(Option::is_some) {
            for (number, word) in ready(&waiting)? {
                let (_, worker) = waiting[number].take().expect("a ready thread was waiting");
                self.command(worker, Order::Resume(word), &mut waiting)?;
            }
        }
        Ok(())
    }

    /// Lets one worker run until it is done, or until the thread that this returns waits.
    fn command(
        &mut self,
        worker: Sender<Order>,
        order: Order,
        waiting: &mut Waiting,
    ) -> Result<Option<usize>, String> {
        worker.send(order).expect("a worker lives as long as its sender");
        match self.reports.recv().expect("`self` holds a sender") {
            Report::Done => self.idle.push(worker),
            Report::Waits { number, wait } => {
                waiting[number] = Some((wait, worker));
                return Ok(Some(number));
            }
            Report::Panicked { number, message } => {
                let thread = place(number, self.job.grid.threads());
                return Err(format!("thread {thread:?} trapped: {message}"));
            }
        }
        Ok(None)
    }

    fn spawn(&self) -> Result<Sender<Order>, String> {
        let ((worker, orders), job, report) = (channel(), self.job, self.report.clone());
        match thread::Builder::new().spawn_scoped(self.scope, move || work(job, &orders, &report)) {
            Ok(_) => Ok(worker),
            Err(error) => Err(format!("a system thread did not start: {error}")),
        }
    }
}

/// The threads that can go on, each with the word that it receives.
fn ready(waiting: &Waiting) -> Result<Vec<(usize, u32)>, String> {
    let shuffle = |number: usize| match waiting.get(number) {
        Some(&Some((Wait::Shuffle { word, lane }, _))) => Some((word, lane)),
        _ => None,
    };
    let Some(shuffler) = (0..waiting.len()).find(|&number| shuffle(number).is_some()) else {
        return Ok((0..waiting.len())
            .filter(|&at| waiting[at].is_some())
            .map(|at| (at, 0))
            .collect());
    };
    let first = shuffler / WARP * WARP;
    let lanes: Option<Vec<_>> = (first..first + WARP).map(shuffle).collect();
    let lanes = lanes.ok_or(format!("not all {WARP} lanes of warp {} shuffle", first / WARP))?;
    Ok((first..).zip(lanes.iter().map(|&(_, lane)| lanes[lane].0)).collect())
}

fn work(job: &Job<'_>, orders: &Receiver<Order>, reports: &Sender<Report>) {
    let (threads, blocks) = (job.grid.threads(), job.grid.blocks());
    while let Ok(Order::Start { block, first }) = orders.recv() {
        let (number, has_waited) = (Cell::new(first), Cell::new(false));
        let wait = |wait| {
            has_waited.set(true);
            let _ = reports.send(Report::Waits { number: number.get(), wait });
            match orders.recv() {
                Ok(Order::Resume(word)) => word,
                // The launch has failed, so what this thread waits for will not come.
                _ => resume_unwind(Box::new(())),
            }
        };
        let team = Team { wait: &wait, memory: job.memory.0 };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for at in (first..threads.iter().product()).take_while(|_| !has_waited.get()) {
                number.set(at);
                let position = Position { thread: place(at, threads), block, threads, blocks };
                (job.body)(&Site { index: [0; MAX_RANK], position, team });
            }
        }));
        let _ = reports.send(match outcome {
            Ok(()) => Report::Done,
            Err(panic) => Report::Panicked { number: number.get(), message: text(panic) },
        });
    }
}
