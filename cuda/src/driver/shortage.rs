//! When the driver runs out of memory, what tenspan keeps idle goes back to it.
//!
//! [`calls!`](super::calls) does that for every call, and then tries once more.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A cache of memory.
pub(crate) trait Reclaim: Send + Sync {
    /// Gives back what is idle. Any driver call may lead here, so it waits for no lock that is
    /// held across one.
    fn reclaim(&self);
}

fn caches() -> MutexGuard<'static, Vec<Weak<dyn Reclaim>>> {
    static CACHES: Mutex<Vec<Weak<dyn Reclaim>>> = Mutex::new(Vec::new());
    CACHES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shares `cache`, and has it emptied in each shortage while it lives.
pub(crate) fn reclaimable<T: Reclaim + 'static>(cache: T) -> Arc<T> {
    let (cache, mut caches) = (Arc::new(cache), caches());
    caches.retain(|it| it.strong_count() > 0);
    caches.push(Arc::<T>::downgrade(&cache));
    cache
}

/// Empties every cache, and tells whether another try is worth while.
#[cold]
pub(crate) fn reclaim() -> bool {
    thread_local! {
        static UNDER_WAY: Cell<bool> = const { Cell::new(false) };
    }
    if UNDER_WAY.replace(true) {
        return false;
    }
    let live: Vec<_> = caches().iter().filter_map(Weak::upgrade).collect();
    let emptied = live.into_iter().map(|cache| cache.reclaim()).count();
    UNDER_WAY.set(false);
    emptied > 0
}
