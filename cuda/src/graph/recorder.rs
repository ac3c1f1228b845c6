//! Graphs in code that also runs on the host.

use std::fmt;

use tenspan::backend::Region;
use tenspan::backend::structs::{VisitIn, Visitor, Walk};
use tenspan::{Host, Machine, Memory, Rejected, Result};

use super::{Graph, Held};
use crate::storage::{Device, Gpu};

/// A [`Machine`] that can repeat work: a [`Gpu`] as one [`Graph`], and [`Host`] by calling it again.
///
/// ```
/// use tenspan_cuda::prelude::*;
///
/// fn power<M: Space>(on: &impl Recorder<M>, base: &Tensor<i32, (), M>) -> tenspan::Result<i32> {
///     let product = on.upload(&Tensor::full((), 1)?)?;
///     let mut step = on.record((product, base), |(product, base)| product.update(|x| x * *base))?;
///     for _ in 0..3 {
///         step.replay()?;
///     }
///     step.tensors().0.item()
/// }
/// assert_eq!(power(&Host, &Tensor::full((), 2)?)?, 8);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Recorder<M: Memory>: Machine<M> {
    /// Lets generic code show that a value holds tensors in `M`, with no bound of its own.
    #[doc(hidden)]
    type Visitor: VisitIn<M>;

    /// Prepares `work` on some [`Tensors`](super::Tensors), and runs none of it.
    ///
    /// A GPU calls `work` once, now, and the host at each replay. They give the same results if all
    /// that changes between replays is in `tensors`.
    ///
    /// # Errors
    ///
    /// On a GPU, as for [`Graph::capture`]. The host does not check a graph's rules.
    fn record<T: Walk<Self::Visitor>, F: FnMut(&mut T) -> Result<()>>(
        &self,
        tensors: T,
        work: F,
    ) -> Result<Recorded<T, F>, Rejected<T>>;
}

impl Recorder<Device> for Gpu {
    type Visitor = Held;

    fn record<T: Walk<Held>, F: FnMut(&mut T) -> Result<()>>(
        &self,
        tensors: T,
        work: F,
    ) -> Result<Recorded<T, F>, Rejected<T>> {
        let graph = Box::new(Graph::capture(self, tensors, work)?);
        Ok(Recorded(Way::Graph { graph, replay: |graph| graph.replay().copied() }))
    }
}

impl Recorder<Host> for Host {
    type Visitor = Ignored;

    fn record<T: Walk<Ignored>, F: FnMut(&mut T) -> Result<()>>(
        &self,
        tensors: T,
        work: F,
    ) -> Result<Recorded<T, F>, Rejected<T>> {
        Ok(Recorded(Way::Call { tensors, work }))
    }
}

/// The host need not list its tensors.
pub struct Ignored;

impl Visitor for Ignored {}

impl VisitIn<Host> for Ignored {
    unsafe fn tensor(&mut self, _: Region<()>, _: bool) {}
}

/// The work `F` on the tensors `T`, from [`Recorder::record`].
pub struct Recorded<T, F>(Way<T, F>);

enum Way<T, F> {
    // The pointer stands for the bound `T: Tensors`, which host tensors do not meet.
    Graph { graph: Box<Graph<T>>, replay: fn(&mut Graph<T>) -> Result<()> },
    Call { tensors: T, work: F },
}

impl<T, F: FnMut(&mut T) -> Result<()>> Recorded<T, F> {
    /// Runs the work on the host, or queues it on a GPU.
    ///
    /// # Errors
    ///
    /// On the host, those of the work. On a GPU, as for [`Graph::replay`].
    pub fn replay(&mut self) -> Result<()> {
        match &mut self.0 {
            Way::Graph { graph, replay } => replay(graph),
            Way::Call { tensors, work } => work(tensors),
        }
    }

    /// The tensors that the work was given.
    pub fn tensors(&self) -> &T {
        match &self.0 {
            Way::Graph { graph, .. } => graph.tensors(),
            Way::Call { tensors, .. } => tensors,
        }
    }

    /// The tensors that the work was given, to write the next input into.
    pub fn tensors_mut(&mut self) -> &mut T {
        match &mut self.0 {
            Way::Graph { graph, .. } => graph.tensors_mut(),
            Way::Call { tensors, .. } => tensors,
        }
    }
}

impl<T, F> fmt::Debug for Recorded<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Way::Graph { graph, .. } => write!(f, "Recorded({graph:?})"),
            Way::Call { .. } => f.write_str("Recorded(on the host)"),
        }
    }
}
