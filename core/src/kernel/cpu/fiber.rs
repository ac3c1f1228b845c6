//! A function that can pause, on a stack of its own.

use std::format;
use std::marker::PhantomData;
use std::string::String;

use corosensei::Coroutine;
use corosensei::stack::DefaultStack;

/// As much as a system thread gets. Only the pages that are used take memory.
const STACK: usize = 2 << 20;

/// Runs its body only within `resume` and `drop`.
pub struct Fiber<'a>(Coroutine<bool, (), ()>, PhantomData<&'a ()>);

impl<'a> Fiber<'a> {
    /// `body` gets a function that pauses it. Once that gives `false`, the body must return.
    ///
    /// # Safety
    ///
    /// The fiber is dropped, and what `body` borrows may be used by another system thread in turn.
    pub unsafe fn new(body: &'a dyn Fn(&dyn Fn() -> bool)) -> Result<Self, String> {
        let stack = DefaultStack::new(STACK)
            .map_err(|error| format!("there is no room for a thread's stack: {error}"))?;
        // SAFETY: `body` outlives the fiber, whose drop ends the coroutine.
        let coroutine = unsafe {
            Coroutine::with_stack_unchecked(stack, move |yielder, goes_on| {
                if goes_on {
                    body(&|| yielder.suspend(()));
                }
            })
        };
        Ok(Self(coroutine, PhantomData))
    }

    /// Runs the body until it pauses.
    #[inline(always)]
    pub fn resume(&mut self) {
        self.0.resume(true);
    }
}

impl Drop for Fiber<'_> {
    // The coroutine's own drop would unwind an idle body too, which `panic = "abort"` does not allow.
    fn drop(&mut self) {
        while !self.0.done() {
            self.0.resume(false);
        }
    }
}
