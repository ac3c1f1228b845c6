//! Tests that need a process, or the whole GPU, to themselves. Those that need a GPU are ignored.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
mod leaks;
// A linked driver must have every function, and the mock has a few.
#[cfg(not(feature = "cust"))]
mod machines;
mod neighbours;
mod soak;
mod usage;

use std::sync::{Mutex, PoisonError};

/// Runs the calling test in a process of its own while no other runs, unless this is that process.
fn ran_alone() -> bool {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    common::ran_in_child()
}
