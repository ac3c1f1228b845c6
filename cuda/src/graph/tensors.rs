//! What a graph can hold.

use tenspan::Element;
use tenspan::backend::Region;
use tenspan::backend::structs::{VisitIn, Visitor, Walk};

use crate::storage::{Flag, GpuMemory, Handle, Use};
use crate::stream::Access;
use crate::tensor::Buffer;

/// Tensors that a [`Graph`](super::Graph) owns or borrows.
///
/// That is a device, pinned or mapped [`Tensor`](tenspan::Tensor), [`Buffer`],
/// [`DynTensor`](tenspan::dynamic::DynTensor) or [`DynShared`](tenspan::dynamic::DynShared), a
/// [`Flag`], and references, tuples, arrays, vectors, options, boxes and `Arc`s of them, and structs
/// with `#[derive(Tensors)]`. Behind a `&` or an `Arc`, a tensor can only be read. An
/// [`Inline`](tenspan::Inline) among them is a plain value, which the capture fixes.
#[diagnostic::on_unimplemented(
    message = "a graph cannot hold `{Self}`",
    note = "it holds whole device, pinned or mapped tensors; take views inside its closure",
    note = "a struct of them needs `#[derive(Tensors)]`"
)]
pub trait Tensors: Walk<Held> {}
impl<X: Walk<Held> + ?Sized> Tensors for X {}

/// The allocations in some [`Tensors`], in their order.
#[derive(Default, PartialEq, Eq)]
pub struct Held(Vec<(Handle, Access)>);

impl Held {
    pub(super) fn of(tensors: &impl Tensors) -> Self {
        let mut held = Self::default();
        held.reset(tensors);
        held
    }

    pub(super) fn reset(&mut self, tensors: &impl Tensors) {
        self.0.clear();
        // SAFETY: the walk begins here, and the graph holds the whole value.
        unsafe { tensors.walk(self, true) };
    }

    fn add(&mut self, handle: Handle, exclusive: bool) {
        self.0.push((handle, if exclusive { Access::Write } else { Access::Read }));
    }

    pub(super) fn allows(&self, used: &Use) -> bool {
        self.0.iter().any(|&(handle, most)| handle == used.handle && used.access <= most)
    }
}

impl Visitor for Held {}

impl<M: GpuMemory> VisitIn<M> for Held {
    unsafe fn tensor(&mut self, region: Region<Handle>, exclusive: bool) {
        self.add(region.handle, exclusive);
    }
}

// SAFETY: a buffer is the only owner of its allocation.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element, M: GpuMemory, V: VisitIn<M>> Walk<V> for Buffer<T, M> {
    unsafe fn walk(&self, visitor: &mut V, exclusive: bool) {
        // SAFETY: the caller's promise.
        unsafe { visitor.tensor(self.view().region(), exclusive) }
    }
}

// SAFETY: it gives no region, and its allocation is listed for reading only.
#[diagnostic::do_not_recommend]
unsafe impl Walk<Held> for Flag {
    unsafe fn walk(&self, held: &mut Held, _: bool) {
        held.add(self.handle(), false);
    }
}
