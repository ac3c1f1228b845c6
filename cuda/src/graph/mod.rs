//! Work that is captured once and replayed.
//!
//! A closure can reach tensors that no type shows, through a `Mutex` or a static, and a replay must
//! not race the host on those. So the types keep the borrows, and a check at run time shows that
//! each allocation in the graph is either held by it or has no other owner.

mod recorder;
mod tensors;

use std::fmt;
use std::sync::Arc;

pub use recorder::{Recorded, Recorder};
use tensors::Held;
pub use tensors::Tensors;
use tenspan::{Rejected, Result};

use crate::driver::{GraphHandle, Recording};
use crate::error::{CudaError, During};
use crate::storage::{Capture, Gpu, Queue, Touched};
use crate::stream::Access;

/// Transfers, expressions and launches that were captured once, and replay as one launch.
///
/// The graph holds the tensors `T` that the work uses, and the tensors `R` that it makes.
///
/// ```no_run
/// use tenspan::prelude::*;
/// use tenspan_cuda::{Gpu, Graph};
///
/// let gpu = Gpu::open(0)?;
/// let weights = gpu.zeros::<f32, _>((1024,))?;
/// let x = gpu.zeros::<f32, _>((1024,))?;
/// let mut graph = Graph::capture(&gpu, (x, &weights), |(x, weights)| (&*x * *weights).eval())?;
/// for step in 0..100 {
///     graph.tensors_mut().0.fill(step as f32)?;
///     let product = graph.replay()?;
/// }
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Graph<T, R = ()> {
    handle: GraphHandle,
    tensors: T,
    output: R,
    replayed: bool,
    /// What `tensors` held at the capture, and room to list it again.
    held: Held,
    scratch: Held,
    touched: Touched,
    /// Keeps the kernels loaded that `touched` does not.
    gpu: Gpu,
}

impl<T: Tensors, R: Tensors> Graph<T, R> {
    /// Calls `work` once, and records what it queues from this thread without running it.
    ///
    /// Scalars, extents and addresses are fixed now. A tensor that `work` makes is allocated now,
    /// and each replay writes it again.
    ///
    /// # Errors
    ///
    /// If `work` fails, which it does on a copy with pageable memory, a wait for the GPU or work on
    /// another stream or GPU. If it uses a tensor that the graph does not hold, or replaces one in `tensors`.
    /// No work has run then, and the error holds `tensors`.
    pub fn capture(
        gpu: &Gpu,
        mut tensors: T,
        work: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<Self, Rejected<T>> {
        let held = Held::of(&tensors);
        match Self::record(gpu, &mut tensors, &held, work) {
            Ok((handle, output, touched)) => {
                let (scratch, gpu) = (Held::of(&tensors), gpu.clone());
                Ok(Self { handle, tensors, output, replayed: false, held, scratch, touched, gpu })
            }
            Err(error) => Err(Rejected::new(error, tensors)),
        }
    }

    fn record(
        gpu: &Gpu,
        tensors: &mut T,
        held: &Held,
        work: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<(GraphHandle, R, Touched)> {
        let op = "capture";
        Capture::forbid(op)?;
        let stream = gpu.new_stream()?;
        // On failure the recording is dropped first: a gate's drop may wait for its end.
        let (output, touched);
        let recording = Recording::begin(stream.handle()).during(op)?;
        (output, touched) = Capture::run(&stream, gpu.stream(), || work(tensors));
        let output = output?;
        if Held::of(tensors) != *held {
            return Err(CudaError::Replaced { op }.into());
        }
        check_ownership(op, &touched, [held, &Held::of(&output)])?;
        Ok((recording.finish().during(op)?, output, touched))
    }

    /// Queues the work, and gives the tensors that it makes.
    ///
    /// It runs on the stream of the `Gpu` that captured it, unless a scope is set, and is ordered
    /// with the other uses of its tensors as any operation is.
    ///
    /// # Errors
    ///
    /// If a tensor has been replaced through [`tensors_mut`](Self::tensors_mut), until it is put back.
    /// If the graph holds a collective, and another rank does not replay its counterpart.
    pub fn replay(&mut self) -> Result<&R> {
        let op = "replay";
        Capture::forbid(op)?;
        self.scratch.reset(&self.tensors);
        if self.scratch != self.held {
            return Err(self.touched.refuse(CudaError::Replaced { op }.into()));
        }
        // SAFETY: `touched` and `gpu` keep the allocations and kernels alive. Each allocation has
        // no other owner, or is in `tensors` or `output` with the access that the work needs, and
        // `&mut self` shows that none of those is lent out. `submit` orders the stream.
        unsafe {
            let launch = |stream| self.handle.launch(stream).during(op);
            self.touched.submit(op, Queue::of(&self.gpu), launch)?;
        }
        self.replayed = true;
        Ok(&self.output)
    }
}

impl<T, R> Graph<T, R> {
    /// The tensors that the graph was given.
    pub fn tensors(&self) -> &T {
        &self.tensors
    }

    /// The tensors that the graph was given, to write the next input into.
    pub fn tensors_mut(&mut self) -> &mut T {
        &mut self.tensors
    }

    /// The tensors that the work makes, or `None` before the first replay.
    pub fn output(&self) -> Option<&R> {
        self.replayed.then_some(&self.output)
    }

    /// Ends the graph, and gives back its tensors and its [`output`](Self::output).
    pub fn into_parts(self) -> (T, Option<R>) {
        (self.tensors, self.replayed.then_some(self.output))
    }
}

/// Fails if the work uses an allocation that other code could use between replays.
fn check_ownership(op: &'static str, touched: &Touched, held: [&Held; 2]) -> Result<()> {
    for used in touched.uses().iter().filter(|used| !held.iter().any(|it| it.allows(used))) {
        // SAFETY: `touched` keeps the record alive.
        let Some(record) = (unsafe { used.handle.retain() }) else { continue };
        // A temporary has no owners but `touched` and this loop.
        if Arc::strong_count(&record) > 2 {
            let action = if used.access == Access::Write { "writes" } else { "reads" };
            let (memory, bytes) = (record.kind().name(), record.bounds().len());
            return Err(CudaError::NotHeld { op, action, memory, bytes }.into());
        }
    }
    Ok(())
}

impl<T, R> fmt::Debug for Graph<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} allocations on GPU {})", self.touched.uses().len(), self.gpu.ordinal())
    }
}

static_assertions::assert_impl_all!(Graph<()>: Send, Sync);
