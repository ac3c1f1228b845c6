//! One call to the driver or the system for each block.

use std::alloc::Layout;
use std::ptr::NonNull;

use tenspan::{MemoryKind, Place, Result};

use super::stats::Meter;
use super::{ALIGN, Allocator, Stats, exhausted, granted};
use crate::driver::{Context, memory};
use crate::stream::{Mark, Stream};

/// Asks the driver, or for host memory the global allocator, for each block.
///
/// That is slow, and freeing waits for the GPU. Put an arena on top for frequent use.
pub struct Direct {
    place: Place,
    /// `None` for ordinary host memory.
    context: Option<Context>,
    meter: Meter,
}

impl Direct {
    /// Ordinary host memory. It needs no GPU.
    pub fn host() -> Self {
        Self { place: Place::HOST, context: None, meter: Meter::default() }
    }

    pub(crate) fn on(context: &Context, kind: MemoryKind) -> Self {
        let place = super::place(kind, context.ordinal());
        Self { place, context: Some(context.clone()), meter: Meter::default() }
    }
}

// SAFETY: each block is a new one from the driver, which aligns to at least 256 bytes, or from the
// global allocator with that alignment. `free` waits for a block's work before it is released.
unsafe impl Allocator for Direct {
    fn place(&self) -> Place {
        self.place
    }

    fn allocate(&self, bytes: usize, _: Option<&Stream>) -> Result<NonNull<u8>> {
        let kind = self.place.kind();
        let layout = Layout::from_size_align(bytes.max(1), ALIGN);
        let layout = layout.map_err(|_| exhausted(kind, bytes))?;
        let block = match &self.context {
            Some(context) if kind == MemoryKind::Device => {
                granted(memory::allocate_device(context, layout.size()), kind, bytes)?
            }
            Some(context) => granted(memory::allocate_locked(context, layout.size()), kind, bytes)?,
            // SAFETY: the size is not zero.
            None => NonNull::new(unsafe { std::alloc::alloc(layout) })
                .ok_or_else(|| exhausted(kind, bytes))?,
        };
        self.meter.add(bytes);
        Ok(block)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, stream: Option<&Stream>) {
        self.meter.remove(bytes);
        if stream.is_some_and(|stream| !Mark::now(stream).precede_free(None)) {
            return;
        }
        // SAFETY: the block came from the matching call in `allocate`, where this layout was
        // checked, and its work has ended.
        let _ = unsafe {
            match &self.context {
                Some(context) if self.place.kind() == MemoryKind::Device => {
                    memory::free_device(context, block)
                }
                Some(context) => memory::free_locked(context, block),
                None => {
                    let layout = Layout::from_size_align_unchecked(bytes.max(1), ALIGN);
                    return std::alloc::dealloc(block.as_ptr(), layout);
                }
            }
        };
    }

    fn stats(&self) -> Stats {
        self.meter.read()
    }
}
