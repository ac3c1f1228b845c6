//! A cap on any allocator.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tenspan::{Place, Result};

use super::{Allocator, Stats};
use crate::error::CudaError;
use crate::stream::Stream;

/// Refuses, with [`CudaError::Limit`], what would take the bytes in use past a limit.
pub struct Limited<A> {
    upstream: A,
    limit: usize,
    used: AtomicUsize,
}

impl<A: Allocator> Limited<A> {
    /// Lets at most `limit` bytes of `upstream` be in use through this allocator.
    pub fn new(upstream: A, limit: usize) -> Self {
        Self { upstream, limit, used: AtomicUsize::new(0) }
    }
}

// SAFETY: every block is one of upstream's, passed on unchanged.
unsafe impl<A: Allocator> Allocator for Limited<A> {
    fn place(&self) -> Place {
        self.upstream.place()
    }

    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        let limit = self.limit;
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit);
        if let Err(used) = self.used.fetch_update(Relaxed, Relaxed, add) {
            let (op, place) = ("allocate", self.place());
            return Err(CudaError::Limit { op, place, bytes, used, limit }.into());
        }
        self.upstream.allocate(bytes, stream).inspect_err(|_| {
            self.used.fetch_sub(bytes, Relaxed);
        })
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        // SAFETY: the caller's promise.
        unsafe { self.upstream.free(block, bytes, stream) };
        self.used.fetch_sub(bytes, Relaxed);
    }

    /// The figures of the upstream allocator.
    fn stats(&self) -> Stats {
        self.upstream.stats()
    }

    fn shrink(&self) -> Result<()> {
        self.upstream.shrink()
    }
}
