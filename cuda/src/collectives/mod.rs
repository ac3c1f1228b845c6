//! Collectives between GPUs, on NCCL. Needs the feature `nccl`.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use tenspan::reduce::Sum;
//! use tenspan_cuda::collectives::Communicator;
//! use tenspan_cuda::prelude::*;
//!
//! let world = Communicator::from_env(Duration::from_secs(60))?;
//! let mut x = world.gpu().upload([1.0f32, 2.0])?;
//! world.all_reduce(&mut x, Sum)?;
//! let all: DeviceTensor<f32, shape![_, 2]> = world.all_gather(&x)?;
//! # Ok::<(), tenspan::Error>(())
//! ```

mod board;
mod calls;
mod group;
mod health;
mod link;
mod nccl;
mod operand;
mod reduction;
mod rendezvous;
mod signature;
#[cfg(test)]
mod tests;
mod watchdog;

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use calls::Call;
pub use group::Group;
use link::Link;
pub use reduction::Reduction;
pub use rendezvous::Id;
use rendezvous::{Files, Launch};
use tenspan::shape::{HasAxis, Inserted, Insertion, Removed};
use tenspan::{Axis, Element, IntoView, IntoViewMut, Number, Result, Shape, Tensor};

pub use crate::error::CollectiveError;
use crate::storage::{Capture, Device, Gpu};
use crate::stream::lock;
use crate::tensor::DeviceTensor;
use crate::transfer::Side;

/// More is a mistake, for which memory should not be allocated.
const MOST_RANKS: usize = 1 << 20;

/// One rank's place among the GPUs that work together. It can move to another thread, and cannot be
/// shared, because all ranks must make their calls in one order.
///
/// A call blocks until the previous one has finished and every rank has made this one. It then queues
/// the transfer, on the stream of its tensor or of the scope, and returns. The drop waits for what is
/// queued, within the time limit.
///
/// # Errors
///
/// If the ranks disagree on a call, or one of them cannot make it, it fails on all of them. Nothing is
/// written then, and the communicator stays usable.
///
/// If a peer dies or is too late, this call and all later ones fail. So does each attempt to read a
/// tensor that an unfinished call was to write, or one that was computed from it.
pub struct Communicator {
    link: Arc<Link>,
    gpu: Gpu,
    is_checked: Cell<bool>,
}

impl Communicator {
    /// Joins as `rank` of `size`, and blocks until all have. Each rank has a GPU of its own, and a
    /// process or a thread.
    ///
    /// `timeout` bounds each wait for the peers, this one included. Make it longer than the longest
    /// work that any rank does between two calls.
    pub fn new(gpu: &Gpu, rank: usize, size: usize, id: &Id, timeout: Duration) -> Result<Self> {
        let op = "Communicator::new";
        expect_rank(op, rank, size)?;
        Self::join(op, gpu, (rank, size), id, timeout)
    }

    /// As [`new`](Self::new), with an id that rank 0 passes on through files whose names start with
    /// `path`. All ranks must see its folder. What an earlier run left there does no harm.
    pub fn from_file(
        gpu: &Gpu,
        rank: usize,
        size: usize,
        path: impl AsRef<Path>,
        timeout: Duration,
    ) -> Result<Self> {
        let files =
            Files { op: "Communicator::from_file", path: path.as_ref(), size, limit: timeout };
        Self::meet(gpu, rank, &files)
    }

    /// As [`from_file`](Self::from_file), with the variables that `torchrun` sets.
    ///
    /// It reads `RANK` and `WORLD_SIZE`, and opens the GPU `LOCAL_RANK`, or the only one. The path is
    /// `TENSPAN_ID_FILE`. On one machine that may be unset, and `MASTER_PORT` names a temporary file.
    pub fn from_env(timeout: Duration) -> Result<Self> {
        let op = "Communicator::from_env";
        let Launch { rank, size, local_rank, id_file } =
            Launch::read(op, |name| std::env::var(name).ok())?;
        let gpu = Gpu::open(if Gpu::count()? == 1 { 0 } else { local_rank })?;
        Self::meet(&gpu, rank, &Files { op, path: &id_file, size, limit: timeout })
    }

    fn meet(gpu: &Gpu, rank: usize, files: &Files<'_>) -> Result<Self> {
        expect_rank(files.op, rank, files.size)?;
        nccl::Nccl::get(files.op)?;
        let id = match rank {
            0 => Id::new().and_then(|id| files.hand_out(&id).map(|()| id)),
            _ => files.ask(rank),
        }?;
        Self::join(files.op, gpu, (rank, files.size), &id, files.limit)
    }

    fn join(
        op: &'static str,
        gpu: &Gpu,
        place: (usize, usize),
        id: &Id,
        timeout: Duration,
    ) -> Result<Self> {
        Capture::forbid(op)?;
        let link = Arc::new(Link::join(op, gpu, place, id.0, timeout)?);
        Ok(Self { link, gpu: gpu.clone(), is_checked: Cell::new(true) })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.link.health.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.link.size
    }

    /// This rank's GPU.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Changes the time limit, for the calls that are queued too.
    pub fn set_timeout(&self, timeout: Duration) {
        *lock(&self.link.health.limit) = timeout;
    }

    /// Replaces each element of `x` with its reduction over all ranks.
    ///
    /// ```compile_fail,E0277
    /// # use tenspan_cuda::{collectives::Communicator, prelude::*};
    /// fn only_numbers(world: &Communicator, x: &mut DeviceTensor<[u8; 3], shape![4]>) {
    ///     world.all_reduce(x, tenspan::reduce::Sum);
    /// }
    /// ```
    pub fn all_reduce<'a, V, R: Reduction>(&self, x: V, _reduction: R) -> Result<()>
    where
        V: IntoViewMut<'a, Element: Number, Memory = Device>,
    {
        // SAFETY: the view is borrowed for writing.
        unsafe { self.call(Call::AllReduce(R::FOLD), &x.into_view_mut().region()) }.map(drop)
    }

    /// As [`all_reduce`](Self::all_reduce), but only the `x` of `root` changes.
    pub fn reduce<'a, V, R: Reduction>(&self, x: V, _reduction: R, root: usize) -> Result<()>
    where
        V: IntoViewMut<'a, Element: Number, Memory = Device>,
    {
        // SAFETY: the view is borrowed for writing.
        unsafe { self.call(Call::Reduce(R::FOLD, root), &x.into_view_mut().region()) }.map(drop)
    }

    /// Copies the `x` of `root` into that of every other rank.
    ///
    /// ```compile_fail,E0271
    /// # use tenspan_cuda::{collectives::Communicator, prelude::*};
    /// fn only_on_a_device(world: &Communicator, x: &mut Tensor<f32, shape![4]>) {
    ///     world.broadcast(x, 0);
    /// }
    /// ```
    pub fn broadcast<'a>(
        &self,
        x: impl IntoViewMut<'a, Memory = Device>,
        root: usize,
    ) -> Result<()> {
        // SAFETY: the view is borrowed for writing.
        unsafe { self.call(Call::Broadcast(root), &x.into_view_mut().region()) }.map(drop)
    }

    /// Each rank's `x`, along a new first axis.
    ///
    /// ```compile_fail,E0308
    /// # use tenspan_cuda::{collectives::Communicator, prelude::*};
    /// fn one_axis_more(world: &Communicator, x: &DeviceTensor<f32, shape![4]>) {
    ///     let all: DeviceTensor<f32, shape![_]> = world.all_gather(x).unwrap();
    /// }
    /// ```
    pub fn all_gather<'a, V>(&self, x: V) -> Result<DeviceTensor<V::Element, Gathered<V::Shape>>>
    where
        V: IntoView<'a, Memory = Device, Shape: Insertion<Axis<0>>>,
    {
        // SAFETY: the view is borrowed and has room for the axis, whose extent is not constant.
        unsafe { self.make(Call::AllGather, &x.into_view().region()) }
    }

    /// The reduction of `x.at(rank)` over all ranks. The first extent of `x` is their number.
    ///
    /// ```compile_fail,E0277
    /// # use tenspan_cuda::{collectives::Communicator, prelude::*};
    /// fn no_axis_to_split(world: &Communicator, x: &DeviceTensor<f32, ()>) {
    ///     world.reduce_scatter(x, tenspan::reduce::Sum);
    /// }
    /// ```
    pub fn reduce_scatter<'a, V, R: Reduction>(
        &self,
        x: V,
        _reduction: R,
    ) -> Result<DeviceTensor<V::Element, Scattered<V::Shape>>>
    where
        V: IntoView<'a, Element: Number, Memory = Device, Shape: HasAxis<Axis<0>>>,
    {
        // SAFETY: the view is borrowed and has a first axis, which the call removes.
        unsafe { self.make(Call::ReduceScatter(R::FOLD), &x.into_view().region()) }
    }

    /// A tensor whose part `at(peer)` is that peer's `x.at(rank)`. The first extent of `x` is the
    /// number of ranks.
    pub fn all_to_all<'a, V>(&self, x: V) -> Result<DeviceTensor<V::Element, V::Shape>>
    where
        V: IntoView<'a, Memory = Device, Shape: HasAxis<Axis<0>>>,
    {
        // SAFETY: the view is borrowed and has a first axis, and the call keeps its shape.
        unsafe { self.make(Call::AllToAll, &x.into_view().region()) }
    }

    /// # Safety
    ///
    /// As for `call`, and the call makes a tensor of `T` with the shape `S`.
    unsafe fn make<T: Element, S: Shape>(
        &self,
        call: Call,
        x: &Side,
    ) -> Result<DeviceTensor<T, S>> {
        // SAFETY: the caller's promise. The region is packed, lies in the buffer, and is all written.
        unsafe {
            let (region, buffer) = self.call(call, x)?.expect("this call makes a tensor");
            Ok(Tensor::from_parts(region, buffer))
        }
    }

    /// Begins a group of sends and receives. It keeps its tensors borrowed:
    ///
    /// ```compile_fail,E0502
    /// # use tenspan_cuda::{collectives::Communicator, prelude::*};
    /// fn not_in_place(world: &Communicator, mut x: DeviceTensor<f32, shape![4]>) {
    ///     world.group().send(&x, 1).receive(&mut x, 1).run();
    /// }
    /// ```
    pub fn group(&self) -> Group<'_> {
        Group::new(self)
    }

    /// Runs `work`, in which this communicator's calls skip the check and do not wait for the peers.
    /// So do the replays of a graph whose calls were all captured this way. The time limit holds.
    ///
    /// # Safety
    ///
    /// Every rank makes the same calls unchecked, in the same order, with arguments that would pass
    /// the check. All replay such a graph at the same point. After a rank has given up on a peer that
    /// died, the others may get wrong values with no error.
    pub unsafe fn unchecked<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Cell<bool>, bool);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _restore = Restore(&self.is_checked, self.is_checked.replace(false));
        work()
    }

    /// Blocks until the calls so far have finished, and fails if the communicator has.
    pub fn synchronize(&self) -> Result<()> {
        Capture::forbid("synchronize")?;
        self.link.confirm("synchronize")
    }

    /// Drops the communicator, and lets the tensors that its failure has spoiled be read again.
    ///
    /// Their values are arbitrary. This is for a program that overwrites them, say from a checkpoint,
    /// and goes on with a new communicator. If there was no failure, it is a plain drop.
    pub fn dismiss_failure(self) {
        self.link.health.dismiss();
    }

    /// The `ncclComm_t`, which lives as long as this value. Nothing checks or limits calls on it, and
    /// they must not overlap with this value's own.
    pub fn as_raw(&self) -> *mut c_void {
        self.link.comm.0
    }
}

/// `S` after a first axis that has one part for each rank.
pub type Gathered<S> = Inserted<S, Axis<0>, usize>;
/// `S` without its first axis.
pub type Scattered<S> = Removed<S, Axis<0>>;

fn expect_rank(op: &'static str, rank: usize, size: usize) -> Result<()> {
    match rank < size && size <= MOST_RANKS {
        true => Ok(()),
        false => Err(CollectiveError::Rank { op, rank, size }.into()),
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Communicator(rank {} of {} on GPU {})",
            self.rank(),
            self.size(),
            self.gpu.ordinal()
        )
    }
}

static_assertions::assert_impl_all!(Communicator: Send);
static_assertions::assert_not_impl_any!(Communicator: Sync);
