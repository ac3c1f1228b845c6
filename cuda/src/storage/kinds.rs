//! The kinds of memory that this crate adds.

use std::alloc::Layout;
use std::ptr::NonNull;

use tenspan::backend::Contents;
use tenspan::{Memory, MemoryKind, Result};

use super::{Allocation, Handle, Queue, Use};

/// A GPU's own memory. Expressions and kernels run on it, and the host cannot read it.
#[derive(Clone, Copy, Debug)]
pub enum Device {}

/// Page-locked host memory. Copies between it and the device do not block the host.
#[derive(Clone, Copy, Debug)]
pub enum Pinned {}

/// Page-locked host memory that kernels also read and write in place, across the bus.
#[derive(Clone, Copy, Debug)]
pub enum Mapped {}

macro_rules! memory {
    ($($kind:ident)*) => {$(
        // SAFETY: an allocation's block and record are on the heap, and stay until it is dropped.
        // `Queue::allocate` gives a new block of the layout.
        unsafe impl Memory for $kind {
            const NAME: &'static str = MemoryKind::$kind.name();
            type Handle = Handle;
            type Buffer = Allocation;

            #[inline]
            fn locate(buffer: &Allocation) -> (NonNull<u8>, Handle) {
                (buffer.address(), buffer.handle())
            }

            #[inline]
            unsafe fn allocate(
                op: &'static str,
                like: Option<Handle>,
                block: Layout,
                contents: Contents,
            ) -> Result<Allocation> {
                // SAFETY: the caller keeps `like` alive, and the queue is used only here.
                match unsafe { Queue::pick(op, like.map(Use::read).as_slice()) } {
                    Err(_) if block.size() == 0 => Ok(Allocation::detached(block)),
                    queue => queue?.allocate(op, MemoryKind::$kind, block, contents),
                }
            }
        }
    )*};
}

memory!(Device Pinned Mapped);
