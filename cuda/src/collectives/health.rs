//! Which of a communicator's steps are known to be right, and why it failed if it has.
//!
//! A step is a call or a replay that was queued. That it has finished proves nothing: a kernel that
//! is aborted ends early, and also lets its peers run on with whatever their buffers held. So each
//! rank sends a receipt after a checked step, and spoils that receipt before it aborts.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use tenspan::{Error, Result};

use super::CollectiveError;
use super::board::Board;
use crate::error::During;
use crate::stream::{Fallible, Stream, lock};

/// The receipt of a rank that has failed.
const SPOILED: u64 = u64::MAX;
/// A wait spins for this long, and then naps.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);

/// Why a communicator has failed.
pub(super) enum Cause {
    Timeout(Duration),
    Other(String),
}

pub(super) struct Health {
    pub board: Board,
    pub rank: usize,
    pub limit: Mutex<Duration>,
    /// The latest step that was queued. The first is 1.
    queued: AtomicU64,
    confirmed: AtomicU64,
    /// Counts the beginnings and ends of calls, so it is odd during one.
    calls: AtomicU64,
    /// The step whose receipts have yet to be read. No step is confirmed, and no failure is set,
    /// without this lock.
    receipts_due: Mutex<Option<u64>>,
    failure: OnceLock<Cause>,
    /// A stream of the GPU, to ask whether that has faulted.
    probe: Option<Stream>,
}

/// Marks a call in progress, to which the time limit applies.
pub(super) struct InCall<'a>(&'a Health);

impl Drop for InCall<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.calls.fetch_add(1, SeqCst);
    }
}

impl Health {
    pub fn new(board: Board, rank: usize, limit: Duration, probe: Option<Stream>) -> Self {
        let [queued, confirmed, calls] = [0; 3].map(AtomicU64::new);
        let (limit, receipts_due, failure) = (Mutex::new(limit), Mutex::new(None), OnceLock::new());
        Self { board, rank, limit, queued, confirmed, calls, receipts_due, failure, probe }
    }

    /// One thread at a time is in a call.
    #[inline]
    pub fn enter(&self) -> InCall<'_> {
        self.calls.fetch_add(1, SeqCst);
        InCall(self)
    }

    #[inline]
    pub fn queued(&self) -> u64 {
        self.queued.load(SeqCst)
    }

    /// Whether the GPU has yet to get through a step.
    #[inline]
    pub fn has_work(&self) -> bool {
        self.board.finished().load(SeqCst) < self.queued()
    }

    /// Numbers a step. One with receipts begins only when all earlier steps are confirmed.
    #[inline]
    pub fn begin_step(&self, with_receipts: bool) -> u64 {
        let step = self.queued.fetch_add(1, SeqCst) + 1;
        if with_receipts {
            *lock(&self.receipts_due) = Some(step);
            self.board.own_receipt().fetch_max(step, SeqCst);
        }
        step
    }

    /// Confirms the steps that have finished rightly.
    pub fn settle(&self) {
        let mut due = lock(&self.receipts_due);
        if self.has_failed() {
            return;
        }
        // Nothing is aborted before the failure is set, so these steps ran in full.
        let finished = self.board.finished().load(SeqCst);
        if let Some(step) = due.take_if(|step| *step <= finished) {
            let wrong =
                |receipt| self.board.receipts().iter().position(|it| receipt == it.load(SeqCst));
            if self.board.receipts().iter().any(|receipt| receipt.load(SeqCst) != step) {
                let peer = wrong(SPOILED).map_or("a peer".into(), |peer| format!("rank {peer}"));
                return self.set_failure(Cause::Other(format!("{peer} gave up in mid-transfer")));
            }
        }
        self.confirmed.fetch_max(finished, SeqCst);
    }

    /// Ends the communicator's use. The first cause counts.
    pub fn fail(&self, cause: Cause) {
        self.settle();
        let _due = lock(&self.receipts_due);
        self.set_failure(cause);
    }

    fn set_failure(&self, cause: Cause) {
        self.board.own_receipt().store(SPOILED, SeqCst);
        let _ = self.failure.set(cause);
    }

    /// As [`Self::fail`], and gives the error.
    #[cold]
    pub fn failed(&self, op: &'static str, reason: String) -> Error {
        self.fail(Cause::Other(reason));
        self.check(op).expect_err("the failure is set")
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    #[inline]
    pub fn check(&self, op: &'static str) -> Result<()> {
        let rank = self.rank;
        match self.failure.get() {
            None => Ok(()),
            Some(&Cause::Timeout(limit)) => {
                Err(CollectiveError::Timeout { op, rank, limit }.into())
            }
            Some(Cause::Other(reason)) => {
                Err(CollectiveError::Failed { op, rank, reason: reason.clone() }.into())
            }
        }
    }

    /// After a failure, lets every step count as right.
    pub fn dismiss(&self) {
        if self.has_failed() {
            self.confirmed.store(u64::MAX, SeqCst);
        }
    }

    /// A value that changes with each sign of life, or `None` if nothing waits for a peer.
    pub fn progress(&self) -> Option<[u64; 2]> {
        let progress = [self.calls.load(SeqCst), self.board.finished().load(SeqCst)];
        (progress[0] % 2 == 1 || self.has_work()).then_some(progress)
    }
}

impl Fallible for Health {
    #[inline]
    fn is_confirmed(&self, step: u64) -> bool {
        step <= self.confirmed.load(SeqCst)
    }

    /// The watchdog's time limit ends the wait.
    fn confirm(&self, op: &'static str, step: u64) -> Result<()> {
        let start = Instant::now();
        loop {
            self.settle();
            // In this order, a step that was confirmed just before a failure counts as right.
            let health = self.check(op);
            if self.is_confirmed(step) {
                return Ok(());
            }
            health?;
            if start.elapsed() < SPIN {
                std::thread::yield_now();
            } else {
                self.probe.as_ref().map(|it| it.handle().is_idle()).transpose().during(op)?;
                std::thread::sleep(NAP);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn health() -> Health {
        Health::new(Board::on_host(3), 0, Duration::MAX, None)
    }

    /// Does what the GPU does at the end of a step.
    fn finish(health: &Health, step: u64, receipts: [u64; 3]) {
        health.board.receipts().iter().zip(receipts).for_each(|(at, it)| at.store(it, SeqCst));
        health.board.finished().store(step, SeqCst);
    }

    #[test]
    fn a_step_is_right_only_with_every_receipt() {
        for (receipts, peer) in [([2, 1, 2], "a peer"), ([2, 0, SPOILED], "rank 2")] {
            let health = health();
            finish(&health, health.begin_step(true), [1; 3]);
            health.confirm("wait", 1).unwrap();
            finish(&health, health.begin_step(true), receipts);
            // A later step with no receipts does not hide it.
            finish(&health, health.begin_step(false), receipts);
            assert_eq!(
                health.confirm("wait", 3).unwrap_err().to_string(),
                format!(
                    "wait: the communicator of rank 0 has failed: {peer} gave up in mid-transfer"
                )
            );
            assert!(health.confirm("wait", 1).is_ok() && !health.is_confirmed(2));
        }
    }

    #[test]
    fn what_finishes_after_a_failure_is_wrong_and_the_peers_are_told() {
        let health = health();
        finish(&health, health.begin_step(false), [0; 3]);
        health.fail(Cause::Timeout(Duration::from_secs(2)));
        finish(&health, health.begin_step(true), [2; 3]);
        assert_eq!(health.board.own_receipt().load(SeqCst), SPOILED);
        health.confirm("wait", 1).unwrap();
        let error = health.confirm("wait", 2).unwrap_err();
        assert!(matches!(CollectiveError::of(&error), Some(CollectiveError::Timeout { .. })));
        health.dismiss();
        assert!(health.confirm("wait", 2).is_ok() && health.check("call").is_err());
    }

    #[test]
    fn the_limit_applies_in_a_call_and_while_a_step_is_unfinished() {
        let health = health();
        assert_eq!(health.progress(), None);
        let call = health.enter();
        let during = health.progress().unwrap();
        let step = health.begin_step(false);
        drop(call);
        assert_ne!(health.progress().unwrap(), during);
        finish(&health, step, [0; 3]);
        assert_eq!(health.progress(), None);
    }
}
