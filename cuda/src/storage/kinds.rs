//! The kinds of memory that this crate adds.

use std::alloc::Layout;
use std::ptr::NonNull;

use tenspan::backend::Contents;
use tenspan::{Host, Memory, MemoryKind, Result};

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

mod sealed {
    pub trait Sealed {}
}

/// Memory that a transfer can read and write: [`Host`], [`Device`], [`Pinned`] or [`Mapped`].
pub trait AnyMemory: Memory + sealed::Sealed {
    #[doc(hidden)]
    fn tracked(handle: Self::Handle) -> Handle;
}

/// Memory that belongs to a GPU: [`Device`], [`Pinned`] or [`Mapped`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` memory does not belong to a GPU",
    note = "`gpu.upload` copies a tensor there"
)]
pub trait GpuMemory: AnyMemory + Memory<Handle = Handle, Buffer = Allocation> {
    /// This memory as a run-time value.
    const KIND: MemoryKind;
}

/// A GPU's memory that the host can use after a wait: [`Pinned`] or [`Mapped`].
#[diagnostic::on_unimplemented(
    message = "only pinned and mapped memory has a host view, and this is `{Self}` memory",
    note = "`download()` copies a tensor to the host"
)]
pub trait PageLocked: GpuMemory {}

impl sealed::Sealed for Host {}

impl AnyMemory for Host {
    #[inline]
    fn tracked((): ()) -> Handle {
        Handle::UNTRACKED
    }
}

#[diagnostic::do_not_recommend]
impl PageLocked for Pinned {}
#[diagnostic::do_not_recommend]
impl PageLocked for Mapped {}

macro_rules! memory {
    ($($kind:ident)*) => {$(
        impl sealed::Sealed for $kind {}

        impl AnyMemory for $kind {
            #[inline]
            fn tracked(handle: Handle) -> Handle {
                handle
            }
        }

        #[diagnostic::do_not_recommend]
        impl GpuMemory for $kind {
            const KIND: MemoryKind = MemoryKind::$kind;
        }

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
