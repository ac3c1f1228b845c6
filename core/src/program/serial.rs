//! Tells the copies of one constant or closure from others that happen to be equal.

/// A number that only one constant or closure has, with its copies. Zero is shared with nothing.
///
/// Comparing values in its place would make a plan, and so a compiled kernel, depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Serial(pub(super) u64);

impl Serial {
    /// For a value that is never merged with another.
    pub const NONE: Self = Self(0);

    /// `NONE`, as a function.
    #[inline(always)]
    pub fn none() -> Self {
        Self::NONE
    }

    /// A new number, unless the expression is so small that taking one would show in its time.
    #[inline(always)]
    pub fn unless(is_tiny: bool) -> Self {
        if is_tiny { Self::NONE } else { Self::next() }
    }

    /// A number that was never given before, or `NONE` on a target that cannot count for all threads.
    pub fn next() -> Self {
        core::cfg_select! {
            all(target_has_atomic = "64", not(target_arch = "nvptx64")) => {
                use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

                static FREE: AtomicU64 = AtomicU64::new(1);
                let take = |count| FREE.fetch_add(count, Relaxed);
                // Threads take numbers in batches, so that they do not fight over the counter.
                #[cfg(feature = "std")]
                let take = |_| {
                    const BATCH: u64 = 1 << 16;
                    std::thread_local!(static MINE: core::cell::Cell<(u64, u64)> = const {
                        core::cell::Cell::new((0, 0))
                    });
                    let (next, left) = MINE.get();
                    let (next, left) = if left == 0 { (take(BATCH), BATCH) } else { (next, left) };
                    MINE.set((next + 1, left - 1));
                    next
                };
                Self(take(1))
            }
            _ => Self::NONE,
        }
    }
}
