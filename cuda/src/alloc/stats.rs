//! What an allocator has handed out.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// An allocator's figures at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The bytes asked for by the blocks that are live.
    pub in_use: usize,
    /// The most that `in_use` has been.
    pub peak: usize,
    /// The bytes held from the system or the upstream allocator, in use or not.
    pub reserved: usize,
    /// The number of blocks handed out so far.
    pub allocations: u64,
}

impl Stats {
    #[inline]
    pub(super) fn add(&mut self, bytes: usize) {
        self.in_use += bytes;
        self.peak = self.peak.max(self.in_use);
        self.allocations += 1;
    }
}

/// The figures of an allocator that has no lock.
#[derive(Debug, Default)]
pub(super) struct Meter {
    in_use: AtomicUsize,
    peak: AtomicUsize,
    allocations: AtomicU64,
}

impl Meter {
    #[inline]
    pub fn add(&self, bytes: usize) {
        let in_use = self.in_use.fetch_add(bytes, Relaxed) + bytes;
        if in_use > self.peak.load(Relaxed) {
            self.peak.fetch_max(in_use, Relaxed);
        }
        self.allocations.fetch_add(1, Relaxed);
    }

    #[inline]
    pub fn remove(&self, bytes: usize) {
        self.in_use.fetch_sub(bytes, Relaxed);
    }

    /// The figures, with nothing reserved beyond what is in use.
    pub fn read(&self) -> Stats {
        let in_use = self.in_use.load(Relaxed);
        let peak = self.peak.load(Relaxed).max(in_use);
        Stats { in_use, peak, reserved: in_use, allocations: self.allocations.load(Relaxed) }
    }
}
