//! The addresses that live imports cover. The borrow checker cannot see that two imports are one
//! buffer, so its rule is applied here: any number of readers, or one writer.

use core::ops::Range;
use std::format;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::vec::Vec;

use crate::{Error, Result};

/// Addresses, and whether they are written. Host and device memory share one address space.
type Entry = (Range<usize>, bool);

fn live() -> MutexGuard<'static, Vec<Entry>> {
    static LIVE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Claim(Entry);

impl Claim {
    pub fn new(op: &'static str, range: Range<usize>, writes: bool) -> Result<Self> {
        let mut live = live();
        let clashes = |(other, is_written): &&Entry| {
            (writes || *is_written) && range.start.max(other.start) < range.end.min(other.end)
        };
        if let Some((other, _)) = live.iter().find(clashes) {
            let reason = format!(
                "the elements at {range:x?} overlap another import at {other:x?}, and one of the \
                 two is writable"
            );
            return Err(Error::Format { op, reason });
        }
        live.push((range.clone(), writes));
        Ok(Self((range, writes)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut live = live();
        if let Some(at) = live.iter().rposition(|entry| *entry == self.0) {
            live.swap_remove(at);
        }
    }
}
