//! Streams and events, and the rules that order work between streams.

mod event;
#[cfg(test)]
pub(crate) mod model;
mod order;
mod queue;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use event::Event;
#[cfg(test)]
pub(crate) use order::WAITS_OFF;
pub(crate) use order::{Access, Mark, Timeline, Users};
pub use queue::Stream;

/// Locks a mutex whose value is consistent even after a panic, so that no `Drop` has to panic.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
