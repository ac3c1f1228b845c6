//! The thread that keeps a communicator's time limit, and in the end destroys it.
//!
//! The communicator is a blocking one, because NCCL starts a thread for each call of the other kind.
//! Aborting it frees it, under a thread that may be blocked in a call, and waits for every graph that
//! holds it. But in a group `ncclCommAbort` only raises the flag that ends all waits and kernels, and
//! the rest happens at the group's end. So that group stays open until nothing uses the communicator.
//!
//! Until then the thread calls nothing of the driver's, whose locks a stuck thread may hold.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use tenspan::{Error, Result};

use super::health::{Cause, Health};
use super::nccl::{Comm, Nccl};
use crate::stream::{Stream, Timeline, lock};

const TICK: Duration = Duration::from_millis(20);
/// How long a drop waits for NCCL to let go, which may depend on the peers. The thread then goes on.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) enum News {
    /// The communicator exists, and is about to connect.
    Created(Comm),
    Connected,
    /// Nothing uses it any more.
    Closed,
}

pub(super) struct Watchdog {
    news: Sender<News>,
    /// Disconnected when the thread is done.
    done: Receiver<()>,
}

impl Watchdog {
    /// At the end, the thread keeps the board until the work on `control` has finished.
    pub fn start(
        op: &'static str,
        nccl: &'static Nccl,
        health: Arc<Health>,
        control: Stream,
    ) -> Result<Self> {
        let ((news, inbox), (alive, done)) = (channel(), channel());
        let run = move || {
            let bound = control.context().bind();
            if let Ok(News::Created(comm)) = inbox.recv() {
                // SAFETY: only this thread ends the communicator.
                unsafe { watch(nccl, comm, &health, &inbox) };
            }
            if control.finish().is_err_and(|error| !error.is_sticky()) {
                std::mem::forget(health.clone());
            }
            drop(bound);
            drop((health, control, alive));
        };
        let thread = std::thread::Builder::new().name("tenspan-nccl".into()).spawn(run);
        thread.map_err(|error| Error::Io { op, error })?;
        Ok(Self { news, done })
    }

    pub fn tell(&self, news: News) {
        let _ = self.news.send(news);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.tell(News::Closed);
        let _ = self.done.recv_timeout(PATIENCE);
    }
}

/// # Safety
///
/// The communicator is alive, and nothing uses it after [`News::Closed`].
unsafe fn watch(nccl: &Nccl, comm: Comm, health: &Health, inbox: &Receiver<News>) {
    let (mut is_connected, mut is_closed) = (false, false);
    let (mut seen, mut since) = (None, Instant::now());
    while !is_closed && !health.has_failed() {
        match inbox.recv_timeout(TICK) {
            Ok(News::Closed) | Err(RecvTimeoutError::Disconnected) => is_closed = true,
            Ok(News::Connected) => is_connected = true,
            Ok(News::Created(_)) | Err(RecvTimeoutError::Timeout) => {}
        }
        health.settle();
        let (progress, limit) = (health.progress(), *lock(&health.limit));
        if progress.is_none() || progress != seen {
            (seen, since) = (progress, Instant::now());
        } else if since.elapsed() >= limit {
            health.fail(Cause::Timeout(limit));
        // SAFETY: the communicator is alive and initialised.
        } else if is_connected && let Err(reason) = unsafe { nccl.background_error(comm) } {
            health.fail(Cause::Other(reason));
        }
    }
    if !health.has_failed() {
        // Unlike an abort, this lets the last bytes reach the peers.
        // SAFETY: it is closed.
        let _ = unsafe { nccl.destroy(comm) };
        return;
    }
    let _ = nccl.group(|| {
        // SAFETY: in a group this frees nothing, and the group ends after the communicator is closed.
        let aborted = unsafe { nccl.abort(comm) };
        while !is_closed {
            is_closed = matches!(inbox.recv(), Ok(News::Closed) | Err(_));
        }
        aborted
    });
}
