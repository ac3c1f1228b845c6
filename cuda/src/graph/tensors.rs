//! What a graph can hold.

use std::sync::Arc;

use tenspan::dynamic::{DynShared, DynTensor};
use tenspan::{Element, Layout, Shape, Tensor};

use crate::storage::{Flag, GpuMemory, Handle, Use};
use crate::stream::Access;
use crate::tensor::Buffer;

/// Tensors that a [`Graph`](super::Graph) owns or borrows.
///
/// That is a device, pinned or mapped [`Tensor`], [`Buffer`], [`DynTensor`] or [`DynShared`], a
/// [`Flag`], and references, tuples, arrays, vectors, options and `Arc`s of them. Behind a `&` or an
/// `Arc`, a tensor can only be read.
#[diagnostic::on_unimplemented(
    message = "a graph cannot hold `{Self}`",
    note = "it holds whole device, pinned or mapped tensors, by value or by reference, and tuples, \
            arrays and vectors of them; take views inside the closure"
)]
pub trait Tensors {
    /// Adds each allocation. While `self` is held no other code can write it, and if it is added as
    /// exclusive none can read it either.
    #[doc(hidden)]
    fn list(&self, held: &mut Held, exclusive: bool);
}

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
        tensors.list(self, true);
    }

    fn add(&mut self, handle: Handle, exclusive: bool) {
        self.0.push((handle, if exclusive { Access::Write } else { Access::Read }));
    }

    pub(super) fn allows(&self, used: &Use) -> bool {
        self.0.iter().any(|&(handle, most)| handle == used.handle && used.access <= most)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, S: Shape, M: GpuMemory, L: Layout> Tensors for Tensor<T, S, M, L> {
    fn list(&self, held: &mut Held, exclusive: bool) {
        held.add(self.view().region().handle, exclusive);
    }
}

impl<T: Element, M: GpuMemory> Tensors for Buffer<T, M> {
    fn list(&self, held: &mut Held, exclusive: bool) {
        held.add(self.view().region().handle, exclusive);
    }
}

impl<M: GpuMemory> Tensors for DynTensor<M> {
    fn list(&self, held: &mut Held, exclusive: bool) {
        held.add(self.region().handle, exclusive);
    }
}

impl<M: GpuMemory> Tensors for DynShared<M> {
    fn list(&self, held: &mut Held, _: bool) {
        held.add(self.region().handle, false);
    }
}

impl Tensors for Flag {
    fn list(&self, held: &mut Held, _: bool) {
        held.add(self.handle(), false);
    }
}

impl<H: Tensors + ?Sized> Tensors for &H {
    fn list(&self, held: &mut Held, _: bool) {
        H::list(self, held, false);
    }
}

impl<H: Tensors + ?Sized> Tensors for Arc<H> {
    fn list(&self, held: &mut Held, _: bool) {
        H::list(self, held, false);
    }
}

impl<H: Tensors + ?Sized> Tensors for &mut H {
    fn list(&self, held: &mut Held, exclusive: bool) {
        H::list(self, held, exclusive);
    }
}

macro_rules! collections {
    ($([$($extra:tt)*] $collection:ty),*) => {$(
        impl<H: Tensors, $($extra)*> Tensors for $collection {
            fn list(&self, held: &mut Held, exclusive: bool) {
                self.iter().for_each(|item| item.list(held, exclusive));
            }
        }
    )*};
}

collections!([] [H], [const N: usize] [H; N], [] Vec<H>, [] Option<H>);

impl Tensors for () {
    fn list(&self, _: &mut Held, _: bool) {}
}

macro_rules! tuples {
    () => {};
    ($First:ident $($Rest:ident)*) => {
        impl<$First: Tensors, $($Rest: Tensors),*> Tensors for ($First, $($Rest),*) {
            #[expect(non_snake_case, reason = "each item is named after its type")]
            fn list(&self, held: &mut Held, exclusive: bool) {
                let ($First, $($Rest),*) = self;
                $First.list(held, exclusive);
                $($Rest.list(held, exclusive);)*
            }
        }
        tuples!($($Rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
