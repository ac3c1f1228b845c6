//! Streams and events, and the rules that order work between streams.

mod doubt;
mod event;
#[cfg(test)]
pub(crate) mod model;
mod order;
mod queue;

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use doubt::{Doubt, Doubts, Fallible};
pub use event::Event;
#[cfg(test)]
pub(crate) use order::WAITS_OFF;
pub(crate) use order::{Access, Mark, Timeline, Users};
pub use queue::Stream;

use crate::error::CudaError;

thread_local! {
    /// Whether this thread's work goes into a graph.
    pub(crate) static CAPTURING: Cell<bool> = const { Cell::new(false) };
}

/// Fails if this thread is capturing. For operations that a graph cannot replay.
#[inline]
pub(crate) fn forbid_capture(op: &'static str) -> tenspan::Result<()> {
    if CAPTURING.get() { Err(CudaError::Capturing { op }.into()) } else { Ok(()) }
}

/// Locks a mutex whose value is consistent even after a panic, so that no `Drop` has to panic.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
