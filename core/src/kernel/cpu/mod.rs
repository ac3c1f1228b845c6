//! The host's stand-ins for the GPU's instructions. `nvptx` has the same names.

#[cfg(feature = "std")]
mod block;
#[cfg(feature = "std")]
mod run;

use core::sync::atomic;

use crate::element::Element;

/// What a thread stops for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Barrier,
    Shuffle { word: u32, lane: usize },
}

/// The threads of one block.
#[derive(Clone, Copy)]
pub struct Team<'k> {
    /// Lets other threads run, and returns the word that a shuffle received.
    wait: &'k dyn Fn(Wait) -> u32,
    memory: *mut u8,
}

impl Team<'_> {
    /// # Safety
    ///
    /// As for `Thread::barrier`.
    pub unsafe fn barrier(self) {
        (self.wait)(Wait::Barrier);
    }

    /// # Safety
    ///
    /// As for `Thread::shuffle`.
    pub unsafe fn shuffle(self, word: u32, lane: usize) -> u32 {
        (self.wait)(Wait::Shuffle { word, lane })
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
