//! The protocol of every call and replay.
//!
//! 1. The host waits until the previous step is confirmed.
//! 2. The ranks gather their signatures, on a stream of the link's own. That call to NCCL is the same
//!    on all ranks, whatever they are about to do. The host waits for it, and compares.
//! 3. Only if they fit is the payload queued, on the stream of its tensors.
//! 4. The link's stream follows it, and gathers the receipts.
//!
//! An unchecked step is the third part alone. A captured call has no fourth: its replays do.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use tenspan::{Error, Result};

use super::CollectiveError;
use super::board::{Board, SLOT};
use super::health::{Cause, Health};
use super::nccl::{BYTE, Comm, Nccl, UniqueId};
use super::signature::{self, Piece};
use super::watchdog::{News, Watchdog};
use crate::error::During;
use crate::storage::{Capture, Gate, Gpu, Queue, Use};
use crate::stream::{Access, Doubt, Fallible, Stream, Timeline};

/// One rank's end of a communicator. The graphs that use it share it.
pub(super) struct Link {
    pub nccl: &'static Nccl,
    pub comm: Comm,
    pub size: usize,
    pub health: Arc<Health>,
    control: Stream,
    turn: Mutex<Turn>,
}

/// What only the thread in a call may use.
struct Turn {
    /// The pieces of signatures that were gathered.
    rounds: u64,
    /// The calls that were captured.
    captured: u64,
    /// The stream on which the latest step ends.
    last: Stream,
    watchdog: Watchdog,
}

/// A call or a replay that is ready to be queued.
pub(super) struct Step<'a> {
    pub op: &'static str,
    pub is_checked: bool,
    pub signature: &'a dyn Fn() -> String,
    pub queue: Queue<'a>,
    pub uses: &'a [Use],
}

impl Link {
    /// Blocks until all ranks have joined. `rank` is below `size`, which fits in an `i32`.
    pub fn join(
        op: &'static str,
        gpu: &Gpu,
        (rank, size): (usize, usize),
        id: UniqueId,
        limit: Duration,
    ) -> Result<Self> {
        let (nccl, control) = (Nccl::get(op)?, gpu.new_stream()?);
        let board = Board::new(op, gpu, size)?;
        let health = Arc::new(Health::new(board, rank, limit, Some(control.clone())));
        let watchdog = Watchdog::start(op, nccl, health.clone(), control.clone())?;
        let (_bound, mut comm) = (gpu.context().bind().during(op)?, Comm(null_mut()));
        let (place, mut in_call) = (&raw mut comm, None);
        // In a group, the communicator is made at once and connects at the end.
        let joined = nccl.group(|| {
            // SAFETY: the context is current, and the communicator is written to a local.
            let comm = unsafe { nccl.init(place, size as i32, id, rank as i32).map(|()| *place) }?;
            watchdog.tell(News::Created(comm));
            in_call = Some(health.enter());
            Ok(())
        });
        drop(in_call);
        joined.map_err(|reason| health.failed(op, reason))?;
        health.check(op)?;
        watchdog.tell(News::Connected);
        let turn = Mutex::new(Turn { rounds: 0, captured: 0, last: control.clone(), watchdog });
        Ok(Self { nccl, comm, size, health, control, turn })
    }

    /// Calls `launch` once the ranks agree. It submits the step's work to its queue.
    ///
    /// # Safety
    ///
    /// The allocations are alive, and the queue is of this link's GPU. The signature determines the
    /// calls to NCCL that `launch` makes. If the step is unchecked, all ranks' signatures fit.
    pub unsafe fn run(
        self: &Arc<Self>,
        step: Step<'_>,
        launch: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let (op, is_captured) = (step.op, Capture::is_active());
        let mut turn = self.take_turn(op)?;
        let _in_call = self.health.enter();
        let _bound = self.control.context().bind().during(op)?;
        if step.is_checked {
            // SAFETY: the allocations are alive.
            let signature = unsafe { step.announce(self, is_captured) };
            let own = signature.as_ref().map_or_else(signature::refusal, String::clone);
            let all = self.exchange(op, &mut turn, &own);
            signature::compare(op, self.health.rank, &signature.and(all)?)?;
        }
        let queued = match is_captured {
            true => launch().map(|()| self.note_captured(&mut turn, &step)),
            // SAFETY: the allocations are alive, and the context is current.
            false => unsafe { self.queue(&mut turn, &step, launch) },
        };
        // The peers have gone ahead, and NCCL cannot bring them back.
        queued.inspect_err(|error| self.health.fail(Cause::Other(error.to_string())))?;
        self.health.check(op)
    }

    /// Takes the place of a call that this rank cannot make. The peers would otherwise wait, and
    /// then pair their call with its next one.
    #[cold]
    pub fn refuse(&self, op: &'static str, error: &Error) {
        if let Ok(mut turn) = self.take_turn(op) {
            let _in_call = self.health.enter();
            let _ = self.exchange(op, &mut turn, &signature::refusal(error));
        }
    }

    /// Blocks until all steps are confirmed.
    pub fn confirm(&self, op: &'static str) -> Result<()> {
        self.health.confirm(op, self.health.queued())?;
        self.health.check(op)
    }

    #[inline]
    fn take_turn(&self, op: &'static str) -> Result<MutexGuard<'_, Turn>> {
        self.health.check(op)?;
        self.turn.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => CollectiveError::Busy { op }.into(),
            TryLockError::Poisoned(_) => self.health.failed(op, "a call panicked".into()),
        })
    }

    fn exchange(&self, op: &'static str, turn: &mut Turn, own: &str) -> Result<Vec<String>> {
        let gather = |piece: &Piece| self.gather_piece(op, turn, piece);
        let all = self.confirm(op).and_then(|()| signature::exchange(own, self.size, gather));
        all.inspect_err(|error| self.health.fail(Cause::Other(error.to_string())))
    }

    fn gather_piece(&self, op: &'static str, turn: &mut Turn, piece: &Piece) -> Result<Vec<Piece>> {
        let (board, _bound) = (&self.health.board, self.control.context().bind().during(op)?);
        turn.rounds += 1;
        let words = std::iter::once(&turn.rounds).chain(piece);
        board.own_slot().iter().zip(words).for_each(|(at, &word)| at.store(word, SeqCst));
        // SAFETY: the context is current, and the board has a slot for each rank.
        unsafe { self.gather(op, board.own_slot(), board.slots().as_flattened()) }?;
        self.control.finish().during(op)?;
        self.health.check(op)?;
        let read = |[round, piece @ ..]: &[AtomicU64; SLOT]| match round.load(SeqCst) == turn.rounds
        {
            true => Ok(piece.each_ref().map(|word| word.load(SeqCst))),
            false => Err(self.health.failed(op, "a peer gave up in mid-transfer".into())),
        };
        board.slots().iter().map(read).collect()
    }

    /// # Safety
    ///
    /// The context is current. Both are parts of the board, and `all` is `size` times as long.
    unsafe fn gather(&self, op: &'static str, own: &[AtomicU64], all: &[AtomicU64]) -> Result<()> {
        let (from, to) = (own.as_ptr().cast(), all.as_ptr().cast_mut().cast());
        let (bytes, stream) = (size_of_val(own), self.control.raw());
        // SAFETY: the caller's promise. The watchdog keeps the board until this stream has finished,
        // and all ranks make this call at the same point of the protocol.
        let queued = unsafe { self.nccl.all_gather(from, to, bytes, BYTE, self.comm, stream) };
        queued.map_err(|reason| self.health.failed(op, reason))
    }

    /// # Safety
    ///
    /// The allocations are alive, and the context is current.
    #[inline]
    unsafe fn queue(
        &self,
        turn: &mut Turn,
        &Step { op, is_checked, queue: Queue { stream, .. }, uses, .. }: &Step<'_>,
        launch: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        // Steps must report their end in order.
        if turn.last != *stream && self.health.has_work() {
            stream.follow(&turn.last).during(op)?;
        }
        let step = self.health.begin_step(is_checked);
        let doubt = Doubt { source: self.health.clone(), step };
        let written = uses.iter().filter(|it| it.access == Access::Write);
        // SAFETY: the allocations are alive.
        written.filter_map(|it| unsafe { it.handle.record() }).for_each(|it| it.note_doubt(&doubt));
        stream.note_doubt(&doubt);
        launch()?;

        let (board, end) = (&self.health.board, if is_checked { &self.control } else { stream });
        if is_checked {
            end.follow(stream).during(op)?;
            // SAFETY: the context is current, and the board has a receipt for each rank.
            unsafe {
                self.gather(op, std::slice::from_ref(board.own_receipt()), board.receipts())
            }?;
        }
        if turn.last != *end {
            turn.last = end.clone();
        }
        // SAFETY: the context is current, and the drop keeps the board until `last` has got here.
        unsafe { end.handle().store(board.finished().as_ptr(), step) }.during(op)
    }

    fn note_captured(self: &Arc<Self>, turn: &mut Turn, step: &Step<'_>) {
        turn.captured += 1;
        let new = || Replays {
            link: self.clone(),
            calls: Vec::new(),
            first: (step.signature)(),
            is_checked: false,
        };
        Capture::gate(Arc::as_ptr(self).addr(), new, |replays| {
            replays.calls.push(turn.captured);
            replays.is_checked |= step.is_checked;
        });
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The peers need this rank's part of the steps that are queued.
        if let Err(error) = self.confirm("drop") {
            self.health.fail(Cause::Other(error.to_string()));
        }
        let turn = self.turn.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.health.has_work()
            && self.control.follow(&turn.last).is_err_and(|it| !it.is_sticky())
        {
            // The GPU may still write to the board.
            std::mem::forget(self.health.clone());
        }
        turn.watchdog.tell(News::Closed);
    }
}

impl Step<'_> {
    /// The signature, unless this rank can already tell that the step must not run.
    ///
    /// # Safety
    ///
    /// The allocations are alive.
    unsafe fn announce(&self, link: &Link, is_captured: bool) -> Result<String> {
        let op = self.op;
        if !is_captured {
            // A wrong value must not reach a peer, which would know nothing of it.
            // SAFETY: the allocations are alive.
            let mut records = self.uses.iter().filter_map(|it| unsafe { it.handle.record() });
            records.try_for_each(|record| record.confirm(op))?;
            return Ok((self.signature)());
        }
        if std::env::var_os("NCCL_GRAPH_MIXING_SUPPORT").is_some_and(|value| value == "0") {
            let problem = "a checked graph needs NCCL_GRAPH_MIXING_SUPPORT, which is 0".into();
            return Err(CollectiveError::Setup { op, problem }.into());
        }
        // Within a replay, nothing could keep one link's wrong values from the other's peers.
        if Capture::has_gate(|it: &Replays| it.is_checked && !std::ptr::eq(&*it.link, link)) {
            let problem = "a graph holds the checked calls of one communicator; capture one graph \
                           for each";
            return Err(CollectiveError::Setup { op, problem: problem.into() }.into());
        }
        // SAFETY: the allocations are alive. This fails where the capture would refuse the payload.
        unsafe { self.queue.submit(op, self.uses, |_| Ok(())) }?;
        Ok(signature::captured(&(self.signature)()))
    }
}

/// Makes each replay of a graph one step of a link.
struct Replays {
    link: Arc<Link>,
    /// The numbers of the graph's calls, and the signature of the first.
    calls: Vec<u64>,
    first: String,
    /// Whether any of the calls was.
    is_checked: bool,
}

impl Gate for Replays {
    unsafe fn pass(
        &self,
        queue: Queue<'_>,
        uses: &[Use],
        launch: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let signature = &|| signature::replay(&self.calls, &self.first);
        let step = Step { op: "replay", is_checked: self.is_checked, signature, queue, uses };
        // SAFETY: the allocations are alive, and the capture was on the link's GPU. Calls of one
        // number fitted together when they were captured. An unchecked capture vouches for replays.
        unsafe { self.link.run(step, launch) }
    }

    fn refuse(&self, error: &Error) {
        if self.is_checked {
            self.link.refuse("replay", error);
        }
    }
}
