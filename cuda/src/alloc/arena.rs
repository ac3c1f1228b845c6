//! Ranges of a few large blocks.

use std::ptr::NonNull;
use std::sync::Mutex;

use tenspan::{Place, Result, Strategy};

use super::free_list::FreeList;
use super::{ALIGN, Allocator, Limited, Stats, exhausted, restated};
use crate::error::During;
use crate::stream::{Mark, Stream, lock};

/// An arena doubles in size, by steps between these.
const MIN_GROWTH: usize = 2 << 20;
const MAX_GROWTH: usize = 64 << 20;

/// Cuts blocks from larger ones of any other allocator, with no driver call once it is warm.
///
/// Sizes are rounded up to [`ALIGN`], the best fit is taken, and free neighbours merge. A stream
/// reuses what it freed at once. What another stream may still be using is taken, behind a wait,
/// only if that is half of the arena or the arena cannot grow.
pub struct Arena {
    upstream: Box<dyn Allocator>,
    state: Mutex<State>,
}

struct State {
    free: FreeList<Stream>,
    /// The upstream blocks, in address order.
    chunks: Vec<Chunk>,
    stats: Stats,
}

struct Chunk {
    block: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a chunk is an address of plain bytes, which any thread may give back.
unsafe impl Send for Chunk {}

impl State {
    #[inline]
    fn chunk_of(&self, address: usize) -> NonNull<u8> {
        self.chunks[self.chunks.partition_point(|it| it.block.addr().get() <= address) - 1].block
    }

    #[inline]
    fn hand_out(&mut self, address: usize, bytes: usize) -> NonNull<u8> {
        self.stats.add(bytes);
        let chunk = self.chunk_of(address);
        chunk.map_addr(|start| start.saturating_add(address - start.get()))
    }

    /// Adds an upstream block, of which the first `taken` bytes are not free.
    fn adopt(&mut self, chunk: Chunk, taken: usize, stream: Option<&Stream>) {
        let start = chunk.block.addr().get();
        if taken < chunk.bytes {
            self.free.insert(start + taken..start + chunk.bytes, start, stream);
        }
        self.stats.reserved += chunk.bytes;
        self.chunks.insert(self.chunks.partition_point(|it| it.block < chunk.block), chunk);
    }
}

impl Arena {
    /// An empty arena that grows as needed.
    pub fn new(upstream: impl Allocator) -> Self {
        let state = State { free: FreeList::new(), chunks: Vec::new(), stats: Stats::default() };
        Self { upstream: Box::new(upstream), state: Mutex::new(state) }
    }

    /// An empty arena that never holds more than `limit` bytes of `upstream`.
    pub fn with_limit(upstream: impl Allocator, limit: usize) -> Self {
        Self::new(Limited::new(upstream, limit))
    }

    /// Takes one more block of this size from upstream now, so that later requests need not.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        let bytes = self.rounded(bytes)?;
        let block = self.upstream.allocate(bytes, None)?;
        lock(&self.state).adopt(Chunk { block, bytes }, 0, None);
        Ok(())
    }

    #[inline]
    pub(super) fn rounded(&self, bytes: usize) -> Result<usize> {
        let rounded = bytes.max(1).checked_next_multiple_of(ALIGN);
        rounded.ok_or_else(|| exhausted(self.upstream.place().kind(), bytes))
    }

    /// Takes `size` free bytes that need no wait, and counts `bytes` as in use.
    #[inline]
    pub(super) fn take_ready(
        &self,
        size: usize,
        bytes: usize,
        stream: Option<&Stream>,
    ) -> Option<NonNull<u8>> {
        let mut state = lock(&self.state);
        let address = state.free.take_ready(size, stream).or_else(|| {
            state.free.settle();
            state.free.take_ready(size, stream)
        })?;
        Some(state.hand_out(address, bytes))
    }

    /// As [`Self::take_ready`], but waits for a range's earlier users.
    pub(super) fn take_busy(
        &self,
        size: usize,
        bytes: usize,
        stream: Option<&Stream>,
    ) -> Result<Option<NonNull<u8>>> {
        if let Some(stream) = stream {
            let mut state = lock(&self.state);
            let address = state.free.take_after_wait(size, stream).during("allocate")?;
            return Ok(address.map(|address| state.hand_out(address, bytes)));
        }
        // The host waits without the lock, so another thread may take the range first.
        loop {
            let Some(marks) = lock(&self.state).free.obstacles(size) else { return Ok(None) };
            wait_for(&marks, "allocate")?;
            if let Some(block) = self.take_ready(size, bytes, None) {
                return Ok(Some(block));
            }
        }
    }

    /// Undoes a take of `size` bytes that counted as `bytes`.
    #[inline]
    pub(super) fn put(
        &self,
        block: NonNull<u8>,
        size: usize,
        bytes: usize,
        stream: Option<&Stream>,
    ) {
        let (mut state, start) = (lock(&self.state), block.addr().get());
        let chunk = state.chunk_of(start).addr().get();
        state.free.insert(start..start + size, chunk, stream);
        state.stats.in_use -= bytes;
    }

    #[cold]
    fn make_room(&self, size: usize, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        let (busy, reserved) = {
            let state = lock(&self.state);
            (state.free.busy_bytes(stream), state.stats.reserved)
        };
        // Without this, a stream that is never idle would make the arena grow for ever.
        if busy / 2 >= size.max(reserved / 4)
            && let Some(block) = self.take_busy(size, bytes, stream)?
        {
            return Ok(block);
        }
        let grow = |chunk| {
            let block = self.upstream.allocate(chunk, stream)?;
            let mut state = lock(&self.state);
            state.adopt(Chunk { block, bytes: chunk }, size, stream);
            Ok(state.hand_out(block.addr().get(), bytes))
        };
        let mut chunk = reserved.clamp(MIN_GROWTH, MAX_GROWTH).max(size);
        while chunk > size {
            match grow(chunk) {
                Ok(block) => return Ok(block),
                Err(_) => chunk = (chunk / 2).next_multiple_of(ALIGN).max(size),
            }
        }
        grow(size).or_else(|_: tenspan::Error| match self.take_busy(size, bytes, stream)? {
            Some(block) => Ok(block),
            // Free chunks that are each too small may together make room upstream.
            None => self.release().and_then(|()| grow(size)),
        })
    }

    /// Gives the wholly free chunks back upstream.
    fn release(&self) -> Result<()> {
        let pending = lock(&self.state).free.pending();
        wait_for(&pending, "shrink")?;
        let released: Vec<Chunk> = {
            let State { free, chunks, stats } = &mut *lock(&self.state);
            free.settle();
            let start = |chunk: &Chunk| chunk.block.addr().get();
            let idle = chunks.extract_if(.., |it| free.take_idle(start(it)..start(it) + it.bytes));
            idle.inspect(|chunk| stats.reserved -= chunk.bytes).collect()
        };
        for chunk in released {
            // SAFETY: upstream gave this block, all of it is free, and its work has finished.
            unsafe { self.upstream.free(chunk.block, chunk.bytes, None) };
        }
        Ok(())
    }
}

fn wait_for(marks: &[Mark<Stream>], op: &'static str) -> Result<()> {
    marks.iter().try_for_each(|mark| mark.precede(None)).during(op)
}

// SAFETY: blocks are disjoint ranges of upstream blocks, at multiples of `ALIGN` from their starts.
// The free list hands a range out only to the stream that freed it, or after that stream's work.
unsafe impl Allocator for Arena {
    fn place(&self) -> Place {
        self.upstream.place().with_strategy(Strategy::Arena)
    }

    #[inline]
    fn allocate(&self, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        let size = self.rounded(bytes)?;
        match self.take_ready(size, bytes, stream) {
            Some(block) => Ok(block),
            None => {
                self.make_room(size, bytes, stream).map_err(|it| restated(it, "allocate", bytes))
            }
        }
    }

    #[inline]
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        self.put(block, bytes.max(1).next_multiple_of(ALIGN), bytes, stream);
    }

    fn stats(&self) -> Stats {
        lock(&self.state).stats
    }

    fn shrink(&self) -> Result<()> {
        self.release().and_then(|()| self.upstream.shrink())
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let state = lock(&self.state);
        if state.free.pending().iter().all(|mark| mark.precede_free(None)) {
            for chunk in &state.chunks {
                // SAFETY: upstream gave this block, blocks end with their allocator, and the work
                // on those that were freed has ended.
                unsafe { self.upstream.free(chunk.block, chunk.bytes, None) };
            }
        }
    }
}
