//! Spreads tiles over threads with the `rayon` feature.
//!
//! How work is cut depends on its size alone, so no result depends on the number of threads.

use core::mem::MaybeUninit;
use core::ops::Range;

/// The fewest elements that are worth a task.
const GRAIN: usize = 1 << 17;

/// The most tasks that one operation makes.
const MAX_TASKS: usize = 64;

/// How many of `count` items of `elements` elements each one task takes.
pub fn share(count: usize, elements: usize) -> usize {
    match cfg!(feature = "rayon") {
        true => GRAIN.div_ceil(elements).max(count.div_ceil(MAX_TASKS)),
        false => count,
    }
}

/// The threads that there are. Only work whose results do not depend on its cut may ask.
pub fn count() -> usize {
    core::cfg_select! {
        feature = "rayon" => rayon::current_num_threads(),
        _ => 1,
    }
}

/// Runs both closures, perhaps at the same time.
///
/// # Safety
///
/// They may run on any thread, at the same time.
pub unsafe fn join(left: &mut dyn FnMut(), right: &mut dyn FnMut()) {
    #[cfg(feature = "rayon")]
    {
        struct Task<'a>(&'a mut dyn FnMut());
        // SAFETY: the caller of `join` vouches for it.
        unsafe impl Send for Task<'_> {}
        let run = |task: Task<'_>| task.0();
        let (left, right) = (Task(left), Task(right));
        rayon::join(move || run(left), move || run(right));
    }
    #[cfg(not(feature = "rayon"))]
    {
        left();
        right();
    }
}

/// Lends `work` room for a large `T`, on the heap if the operation is split among threads. A thread
/// that waits in a join runs other tasks on top of its own frames, which must therefore be small.
pub fn with_room<T>(is_split: bool, work: &mut dyn FnMut(&mut MaybeUninit<T>)) {
    #[inline(never)]
    fn on_stack<T>(work: &mut dyn FnMut(&mut MaybeUninit<T>)) {
        let mut room = const { MaybeUninit::uninit() };
        work(&mut room);
    }
    match is_split {
        #[cfg(feature = "rayon")]
        true => work(&mut alloc::boxed::Box::new_uninit()),
        _ => on_stack(work),
    }
}

/// Calls `work` on parts of `range` of at most `share` items.
///
/// # Safety
///
/// Calls for different parts may run on any thread, at the same time.
pub unsafe fn spread(range: Range<usize>, share: usize, work: &dyn Fn(Range<usize>)) {
    if range.len() <= share {
        return work(range);
    }
    let middle = range.start.midpoint(range.end);
    // SAFETY: the halves are different parts.
    unsafe {
        join(&mut || spread(range.start..middle, share, work), &mut || {
            spread(middle..range.end, share, work)
        });
    }
}
