//! The host's stand-ins for the GPU's instructions. `nvptx` has the same names.

#[cfg(feature = "std")]
mod block;
// The condition is that of the dependency on corosensei.
#[cfg(feature = "std")]
#[cfg_attr(
    any(
        miri,
        not(any(
            all(target_arch = "x86_64", target_pointer_width = "64", target_os = "linux"),
            all(target_arch = "aarch64", target_pointer_width = "64", target_os = "linux"),
            all(target_arch = "x86_64", windows),
            all(target_pointer_width = "64", target_os = "macos"),
        ))
    ),
    path = "portable_fiber.rs"
)]
mod fiber;
#[cfg(feature = "std")]
mod run;

use core::sync::atomic;

use super::thread::WARP;
use crate::element::Element;

/// What a thread stops for.
#[derive(Clone, Copy)]
pub enum Wait {
    Barrier,
    /// A trade among the first so many lanes of the warp.
    Warp(Trade, usize),
    /// A trade among all threads of the block.
    Block(Trade),
}

/// One thread's part in a shuffle. Both pointers are good for `size` bytes while the thread waits.
#[derive(Clone, Copy)]
pub struct Trade {
    gives: *const u8,
    gets: *mut u8,
    size: usize,
    /// Whose value it gets, counted from the first thread that takes part.
    from: usize,
}

/// The threads of one block.
#[derive(Clone, Copy)]
pub struct Team<'k> {
    /// Lets other threads run until the wait is over.
    wait: &'k dyn Fn(Wait),
    memory: *mut u8,
}

impl Team<'_> {
    /// # Safety
    ///
    /// As for `Thread::barrier`.
    pub unsafe fn barrier(self) {
        (self.wait)(Wait::Barrier);
    }

    /// The value of `lane`.
    ///
    /// # Safety
    ///
    /// The warp has `lanes` threads, `lane` is one of them, and they all make this call.
    #[inline(always)]
    pub unsafe fn exchange<T: Element>(self, value: T, lane: usize, lanes: usize) -> T {
        self.trade(value, lane, |trade| Wait::Warp(trade, lanes))
    }

    /// Gives thread `n` the value of the first lane of warp `n`. Other threads keep their own.
    ///
    /// # Safety
    ///
    /// All threads of a block of `warps` warps make this call, each with its `number`.
    pub unsafe fn gather<T: Element>(self, value: T, number: usize, warps: usize) -> T {
        self.trade(value, if number < warps { number * WARP } else { number }, Wait::Block)
    }

    /// The value of thread 0.
    ///
    /// # Safety
    ///
    /// All threads of the block make this call.
    pub unsafe fn broadcast<T: Element>(self, value: T, _number: usize) -> T {
        self.trade(value, 0, Wait::Block)
    }

    #[inline(always)]
    fn trade<T: Element>(self, value: T, from: usize, among: impl FnOnce(Trade) -> Wait) -> T {
        let (mut received, size) = (value, const { T::DTYPE.size() });
        let (gives, gets) = (&raw const value as *const u8, &raw mut received as *mut u8);
        (self.wait)(among(Trade { gives, gets, size, from }));
        received
    }

    pub fn shared(self) -> SharedAddress {
        SharedAddress(self.memory)
    }
}

pub fn fence() {
    atomic::fence(atomic::Ordering::SeqCst);
}

/// An address in the block's shared memory.
#[derive(Clone, Copy)]
pub struct SharedAddress(*mut u8);

impl SharedAddress {
    pub fn add(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn pointer<T>(self) -> *mut T {
        self.0.cast()
    }

    /// # Safety
    ///
    /// An aligned `T` lies here, and no other thread is writing it.
    pub unsafe fn load<T: Element>(self) -> T {
        // SAFETY: the caller's promise. The executor initialises every byte.
        unsafe { self.pointer::<T>().read() }
    }

    /// # Safety
    ///
    /// An aligned `T` lies here, and no other thread is reading or writing it.
    pub unsafe fn store<T: Element>(self, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.pointer::<T>().write(value) }
    }
}
