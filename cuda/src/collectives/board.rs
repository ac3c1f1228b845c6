//! The mapped memory through which the host and the GPU tell each other how a communicator fares.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use tenspan::backend::Contents;
use tenspan::{Error, MemoryKind, Result};

use super::signature::PIECE_WORDS;
use crate::storage::{Gpu, Queue};

/// A piece of a signature, after the number of its round.
pub(super) const SLOT: usize = 1 + PIECE_WORDS;

/// Its owner keeps it until the GPU has finished with it: no record tracks those uses.
pub(super) struct Board {
    words: NonNull<[AtomicU64]>,
    size: usize,
    _memory: Box<dyn Send + Sync>,
}

// SAFETY: the words are atomics, which `_memory` owns.
unsafe impl Send for Board {}
// SAFETY: as for `Send`.
unsafe impl Sync for Board {}

impl Board {
    /// Zeros, for this many ranks.
    pub fn new(op: &'static str, gpu: &Gpu, size: usize) -> Result<Self> {
        let (len, gpu) = (Self::len(size), &gpu.with_default_allocators());
        let layout = Layout::array::<u64>(len).and_then(|it| it.align_to(8 * SLOT));
        let layout = layout.map_err(|_| Error::OutOfMemory { op, memory: "mapped", bytes: 0 })?;
        let queue = Queue { gpu, stream: gpu.stream() };
        let memory = queue.allocate(op, MemoryKind::Mapped, layout, Contents::Zeroed)?;
        let words = NonNull::slice_from_raw_parts(memory.address().cast(), len);
        Ok(Self { words, size, _memory: Box::new(memory) })
    }

    #[cfg(test)]
    pub fn on_host(size: usize) -> Self {
        let memory = Vec::from_iter((0..Self::len(size)).map(|_| AtomicU64::new(0)));
        Self { words: NonNull::from(&memory[..]), size, _memory: Box::new(memory) }
    }

    fn len(size: usize) -> usize {
        SLOT * (3 + size) + size
    }

    #[inline]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: `_memory` holds these initialised words, and the host uses them only as atomics.
        unsafe { self.words.as_ref() }
    }

    /// The latest step that the GPU has got through, rightly or not.
    #[inline]
    pub fn finished(&self) -> &AtomicU64 {
        &self.words()[0]
    }

    /// What this rank tells the others after a step.
    pub fn own_receipt(&self) -> &AtomicU64 {
        &self.words()[SLOT]
    }

    /// What each rank told this one after the latest step.
    pub fn receipts(&self) -> &[AtomicU64] {
        &self.words()[SLOT * (3 + self.size)..]
    }

    pub fn own_slot(&self) -> &[AtomicU64; SLOT] {
        &self.words().as_chunks().0[2]
    }

    /// One for each rank.
    pub fn slots(&self) -> &[[AtomicU64; SLOT]] {
        &self.words().as_chunks().0[3..3 + self.size]
    }
}
