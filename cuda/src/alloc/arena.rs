//! Ranges of a few large blocks.

use std::ptr::NonNull;
use std::sync::{Mutex, TryLockError};

use tenspan::{Place, Result, Strategy};

use super::free_list::FreeList;
use super::{ALIGN, Allocator, Limited, Stats, exhausted, restated};
use crate::driver::Reclaim;
use crate::error::During;
use crate::stream::{Mark, Stream, lock};

/// An arena doubles in size, by steps between these.
const MIN_GROWTH: usize = 2 << 20;
const MAX_GROWTH: usize = 64 << 20;
/// A request avoids chunks that are this many times as large. If it lived long, it would keep all
/// of such a chunk from going back.
const MAX_OVERSIZE: usize = 32;

/// Cuts blocks from larger ones of any other allocator, with no driver call once it is warm.
///
/// Sizes are rounded up to [`ALIGN`], the best fit is taken, and free neighbours merge. A stream
/// reuses what it freed at once. What another stream may still be using is taken, behind a wait,
/// only if that is half of the arena or the arena cannot grow.
///
/// Before it grows it gives back the idle blocks that it has outgrown, and all idle blocks if it
/// would hold more than twice the peak in use.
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
    /// The smallest request that is cut from it while the arena has other ways.
    least: usize,
    /// Whether the user reserved it. Growth does not give such a chunk back.
    reserved: bool,
}

#[inline]
fn chunk_of(chunks: &[Chunk], address: usize) -> usize {
    chunks.partition_point(|it| it.block.addr().get() <= address) - 1
}

// SAFETY: a chunk is an address of plain bytes, which any thread may give back.
unsafe impl Send for Chunk {}

impl State {
    #[inline]
    fn hand_out(&mut self, address: usize, size: usize, bytes: usize) -> NonNull<u8> {
        self.stats.add(bytes);
        let at = chunk_of(&self.chunks, address);
        let chunk = &mut self.chunks[at];
        chunk.least = chunk.least.min(size);
        chunk.block.map_addr(|start| start.saturating_add(address - start.get()))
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
        lock(&self.state).adopt(Chunk { block, bytes, least: 0, reserved: true }, 0, None);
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
        let state = &mut *lock(&self.state);
        let State { free, chunks, .. } = state;
        let suits = |start| chunks[chunk_of(chunks, start)].least <= size;
        let address = free.take_ready(size, stream, suits).or_else(|| {
            free.settle();
            free.take_ready(size, stream, suits)
        })?;
        Some(state.hand_out(address, size, bytes))
    }

    /// As [`Self::take_ready`], from a chunk of any size.
    fn take_anywhere(
        &self,
        size: usize,
        bytes: usize,
        stream: Option<&Stream>,
    ) -> Option<NonNull<u8>> {
        let mut state = lock(&self.state);
        let address = state.free.take_ready(size, stream, |_| true)?;
        Some(state.hand_out(address, size, bytes))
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
            return Ok(address.map(|address| state.hand_out(address, size, bytes)));
        }
        // The host waits without the lock, so another thread may take the range first.
        loop {
            let Some(marks) = lock(&self.state).free.obstacles(size) else { return Ok(None) };
            wait_for(&marks, "allocate")?;
            if let Some(block) = self.take_anywhere(size, bytes, None) {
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
        let chunk = state.chunks[chunk_of(&state.chunks, start)].block.addr().get();
        state.free.insert(start..start + size, chunk, stream);
        state.stats.in_use -= bytes;
    }

    #[cold]
    fn make_room(&self, size: usize, bytes: usize, stream: Option<&Stream>) -> Result<NonNull<u8>> {
        let (busy, pending, Stats { in_use, peak, reserved, .. }) = {
            let state = lock(&self.state);
            (state.free.busy_bytes(stream), state.free.busy_bytes(None), state.stats)
        };
        // Without this, a stream that is never idle would make the arena grow for ever.
        if busy / 2 >= size.max(reserved / 4)
            && let Some(block) = self.take_busy(size, bytes, stream)?
        {
            return Ok(block);
        }
        let needed = peak.max(in_use.saturating_add(size)).max(MIN_GROWTH);
        let is_wasteful = reserved.saturating_add(size) / 2 > needed;
        if is_wasteful {
            if let Some(block) = self.take_anywhere(size, bytes, stream) {
                return Ok(block);
            }
            if pending >= reserved / 4 {
                self.wait_for_frees("allocate")?;
            }
        }
        let largest = self.release(|it| !it.reserved && (is_wasteful || it.bytes < size));
        // Sizes that creep upwards then replace their chunk less and less often.
        let replacement = if largest < size { largest + largest / 4 } else { 0 };
        let step = self.stats().reserved.min(size.saturating_mul(MAX_OVERSIZE));
        let step = step.clamp(MIN_GROWTH, MAX_GROWTH);

        let grow = |chunk| {
            let block = self.upstream.allocate(chunk, stream)?;
            let least = if chunk > MIN_GROWTH { chunk / MAX_OVERSIZE } else { 0 };
            let mut state = lock(&self.state);
            state.adopt(Chunk { block, bytes: chunk, least, reserved: false }, size, stream);
            Ok(state.hand_out(block.addr().get(), size, bytes))
        };
        let mut chunk = step.max(replacement).next_multiple_of(ALIGN).max(size);
        while chunk > size {
            match grow(chunk) {
                Ok(block) => return Ok(block),
                Err(_) => chunk = (chunk / 2).next_multiple_of(ALIGN).max(size),
            }
        }
        grow(size).or_else(|_: tenspan::Error| match self.take_busy(size, bytes, stream)? {
            Some(block) => Ok(block),
            // Free chunks that are each too small may together make room upstream.
            None => self.release_all().and_then(|()| grow(size)),
        })
    }

    fn wait_for_frees(&self, op: &'static str) -> Result<()> {
        let pending = lock(&self.state).free.pending();
        wait_for(&pending, op)
    }

    /// Gives every wholly free chunk back upstream.
    fn release_all(&self) -> Result<()> {
        self.wait_for_frees("shrink").map(|()| _ = self.release(|_| true))
    }

    /// Gives back the `chosen` chunks that are wholly free and idle, and tells the largest size.
    fn release(&self, chosen: impl Fn(&Chunk) -> bool) -> usize {
        let released: Vec<Chunk> = {
            let State { free, chunks, stats } = &mut *lock(&self.state);
            free.settle();
            let range = |it: &Chunk| it.block.addr().get()..it.block.addr().get() + it.bytes;
            let idle = chunks.extract_if(.., |it| chosen(it) && free.take_idle(range(it)));
            idle.inspect(|chunk| stats.reserved -= chunk.bytes).collect()
        };
        for chunk in &released {
            // SAFETY: upstream gave this block, all of it is free, and its work has finished.
            unsafe { self.upstream.free(chunk.block, chunk.bytes, None) };
        }
        released.iter().map(|chunk| chunk.bytes).max().unwrap_or(0)
    }
}

impl Reclaim for Arena {
    fn reclaim(&self) {
        // It may be this thread that holds the lock.
        let is_locked = matches!(self.state.try_lock(), Err(TryLockError::WouldBlock));
        if !is_locked {
            let _ = self.release_all();
        }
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
        self.release_all().and_then(|()| self.upstream.shrink())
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
