//! A fixed number of equal blocks.

use std::ptr::NonNull;

use tenspan::{Place, Result, Strategy};

use super::{Allocator, Arena, Stats};
use crate::error::CudaError;
use crate::stream::Stream;

/// A fixed number of equal blocks, reserved at the start. Each allocation takes a whole one.
pub struct Blocks {
    /// One chunk, from which only ranges of `stride` bytes are taken.
    arena: Arena,
    stride: usize,
}

impl Blocks {
    /// Reserves `count` blocks from `upstream`, of `block_size` bytes rounded up to
    /// [`ALIGN`](super::ALIGN).
    pub fn new(upstream: impl Allocator, block_size: usize, count: usize) -> Result<Self> {
        let arena = Arena::new(upstream);
        let stride = arena.rounded(block_size)?;
        if count != 0 {
            arena.reserve(stride.saturating_mul(count))?;
        }
        Ok(Self { arena, stride })
    }
}

// SAFETY: each block is one of the arena's, of `stride` bytes, which is at least the size asked for.
unsafe impl Allocator for Blocks {
    fn place(&self) -> Place {
        self.arena.place().with_strategy(Strategy::Blocks)
    }

    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        let op = "allocate";
        if bytes > self.stride {
            let (place, block_size) = (self.place(), self.stride);
            return Err(CudaError::BlockSize { op, place, bytes, block_size }.into());
        }
        if let Some(block) = self.arena.take_ready(self.stride, bytes, stream) {
            return Ok(block);
        }
        self.arena.take_busy(self.stride, bytes, stream)?.ok_or_else(|| {
            let limit = self.stats().reserved;
            CudaError::Limit { op, place: self.place(), bytes, used: limit, limit }.into()
        })
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        self.arena.put(block, self.stride, bytes, stream);
    }

    fn stats(&self) -> Stats {
        self.arena.stats()
    }
}
