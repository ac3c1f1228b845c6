//! The `Fiber` of `fiber.rs` on a system thread, for targets that have no coroutines.

use std::format;
use std::marker::PhantomData;
use std::string::String;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, JoinHandle};

/// Runs its body only within `resume` and `drop`.
pub struct Fiber<'a> {
    running: Option<(Sender<()>, JoinHandle<()>)>,
    paused: Receiver<()>,
    body: PhantomData<&'a ()>,
}

struct InTurn<T>(T);

// SAFETY: the caller of `Fiber::new` allows it, and the channels order the turns.
unsafe impl<T> Send for InTurn<T> {}

impl<'a> Fiber<'a> {
    /// `body` gets a function that pauses it. Once that gives `false`, the body must return.
    ///
    /// # Safety
    ///
    /// The fiber is dropped, and what `body` borrows may be used by another system thread in turn.
    pub unsafe fn new(body: &'a dyn Fn(&dyn Fn() -> bool)) -> Result<Self, String> {
        let ((resume, resumed), (pause, paused), body) = (channel(), channel(), InTurn(body));
        let run = move || {
            // Naming the whole of it keeps the closure from capturing only the field.
            let body = &body;
            if resumed.recv().is_ok() {
                body.0(&|| pause.send(()).is_ok() && resumed.recv().is_ok());
            }
        };
        // SAFETY: `body` outlives the fiber, whose drop joins the thread.
        let thread = unsafe { Builder::new().spawn_unchecked(run) }
            .map_err(|error| format!("a system thread did not start: {error}"))?;
        Ok(Self { running: Some((resume, thread)), paused, body: PhantomData })
    }

    /// Runs the body until it pauses.
    pub fn resume(&mut self) {
        let (resume, _) = self.running.as_ref().expect("only `drop` takes it");
        resume.send(()).expect("the body returns only when it is told to");
        self.paused.recv().expect("the body returns only when it is told to");
    }
}

impl Drop for Fiber<'_> {
    fn drop(&mut self) {
        if let Some((resume, thread)) = self.running.take() {
            drop(resume);
            let _ = thread.join();
        }
    }
}
