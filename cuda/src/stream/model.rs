//! Streams as vector clocks, for tests that need no GPU.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Timeline;
use crate::driver::DriverResult;

/// A piece of work: its stream, and its number there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work(usize, u64);

/// Streams whose work ends only when something waits for it.
#[derive(Default)]
pub(crate) struct Machine {
    /// For each stream, how much of each stream's work is known to come before its end.
    clocks: RefCell<Vec<Vec<u64>>>,
    /// How much of each stream's work the host has waited for.
    host: RefCell<Vec<u64>>,
    /// For each stream, the number of host waits for it.
    tickets: RefCell<Vec<u64>>,
    waits: Cell<usize>,
    keeps_up: Cell<bool>,
}

impl Machine {
    pub fn new(streams: usize) -> Rc<Self> {
        let zeros = vec![0; streams];
        let (host, tickets) = (zeros.clone().into(), zeros.clone().into());
        Rc::new(Self { clocks: vec![zeros; streams].into(), host, tickets, ..Self::default() })
    }

    pub fn stream(self: &Rc<Self>, index: usize) -> Model {
        Model(self.clone(), index)
    }

    /// How often a stream was made to wait for another.
    pub fn waits(&self) -> usize {
        self.waits.get()
    }

    /// From now on, work has ended whenever its stream is asked.
    pub fn keep_up(&self) {
        self.keeps_up.set(true);
    }

    pub fn host_comes_after(&self, work: Work) -> bool {
        self.host.borrow()[work.0] >= work.1
    }
}

#[derive(Clone)]
pub(crate) struct Model(Rc<Machine>, usize);

impl Model {
    pub fn enqueue(&self) -> Work {
        let count = &mut self.0.clocks.borrow_mut()[self.1][self.1];
        *count += 1;
        Work(self.1, *count)
    }

    /// Whether work queued here from now on starts after `work` has ended.
    pub fn comes_after(&self, work: Work) -> bool {
        self.0.clocks.borrow()[self.1][work.0] >= work.1 || self.0.host_comes_after(work)
    }
}

fn join(clock: &mut [u64], other: &[u64]) {
    clock.iter_mut().zip(other).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl Timeline for Model {
    fn ticket(&self) -> u64 {
        self.0.tickets.borrow()[self.1]
    }

    fn has_finished(&self, ticket: u64) -> bool {
        ticket < self.ticket()
    }

    fn follow(&self, other: &Self) -> DriverResult {
        self.0.waits.update(|waits| waits + 1);
        let theirs = self.0.clocks.borrow()[other.1].clone();
        join(&mut self.0.clocks.borrow_mut()[self.1], &theirs);
        Ok(())
    }

    fn poll(&self) -> DriverResult<bool> {
        if self.0.keeps_up.get() { self.finish().map(|()| true) } else { Ok(false) }
    }

    fn finish(&self) -> DriverResult {
        self.0.tickets.borrow_mut()[self.1] += 1;
        join(&mut self.0.host.borrow_mut(), &self.0.clocks.borrow()[self.1]);
        Ok(())
    }
}
