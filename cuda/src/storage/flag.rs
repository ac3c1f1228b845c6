//! A word that the host and a running kernel share.

use std::alloc::Layout;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use tenspan::backend::Contents;
use tenspan::{MemoryKind, Result};

use super::{Allocation, Capture, Gpu, Handle, Queue};

/// An atomic `u32` in mapped memory, for the host and a running kernel to signal each other.
///
/// Its loads acquire and its stores release, at system scope. Neither waits for the GPU, and
/// kernels that take one flag are not ordered by it. Its memory is reused only after they end.
/// There is no read-modify-write, because PCIe does not make that atomic between host and GPU.
///
/// ```no_run
/// let gpu = tenspan_cuda::Gpu::open(0)?;
/// let stop = gpu.flag(0)?;
/// // ... launch a kernel that polls `stop` ...
/// stop.store(1);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Flag(Allocation);

impl Gpu {
    /// A new flag that holds `value`.
    pub fn flag(&self, value: u32) -> Result<Flag> {
        // A replay would clear it.
        Capture::forbid("flag")?;
        // SAFETY: the queue stays in this call.
        let queue = unsafe { Queue::of(self) };
        let layout = Layout::new::<AtomicU32>();
        let flag = Flag(queue.allocate("flag", MemoryKind::Mapped, layout, Contents::Zeroed)?);
        flag.store(value);
        Ok(flag)
    }
}

impl Flag {
    /// The latest value that has reached the host.
    #[inline]
    pub fn load(&self) -> u32 {
        self.atomic().load(Ordering::Acquire)
    }

    /// Sets the value.
    #[inline]
    pub fn store(&self, value: u32) {
        self.atomic().store(value, Ordering::Release);
    }

    #[inline]
    fn atomic(&self) -> &AtomicU32 {
        // SAFETY: the flag owns this aligned, initialised word, and gives only atomic access to it.
        unsafe { AtomicU32::from_ptr(self.address()) }
    }

    /// The address of the word, on the host and on the GPU.
    #[inline]
    pub(crate) fn address(&self) -> *mut u32 {
        self.0.address().as_ptr().cast()
    }

    /// A launch lists this as a read, so that only the free comes after the kernel.
    #[inline]
    pub(crate) fn handle(&self) -> Handle {
        self.0.handle()
    }
}

impl fmt::Debug for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Flag").field(&self.load()).finish()
    }
}
