//! Visiting each tensor of a value.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::{Key, for_tuples};
use crate::dynamic::{DynShared, DynTensor};
use crate::layout::Region;
use crate::shape::ConstShape;
use crate::{Element, Inline, Layout, Memory, Shape, Tensor};

pub trait Visitor {
    fn enter(&mut self, _: Key) {}
    fn leave(&mut self) {}

    /// A small tensor, which is a part of the value itself.
    ///
    /// # Safety
    ///
    /// As for [`VisitIn::tensor`].
    unsafe fn inline(&mut self, _: Region<()>) {}
}

/// A visitor that takes tensors in the memory `M`.
pub trait VisitIn<M: Memory>: Visitor {
    /// # Safety
    ///
    /// The region is as [`Walk`] promises, for the value at which the walk began.
    unsafe fn tensor(&mut self, region: Region<M::Handle>, exclusive: bool);
}

/// A value whose tensors the visitor `V` takes.
///
/// # Safety
///
/// Each region that `walk` gives is a whole tensor that the value owns or borrows. While the value
/// is borrowed it stays valid, and no other code can write it. If it is given as exclusive, no other
/// code can read it while the value is held either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tensor that can be held or saved here",
    note = "a graph holds whole device, pinned or mapped tensors, and a file takes host and device \
            ones; take views inside a graph's closure",
    note = "references, tuples, arrays, vectors and structs with `#[derive(Tensors)]` group them, \
            and `#[tensors(skip)]` leaves a field out"
)]
pub unsafe trait Walk<V: Visitor> {
    /// # Safety
    ///
    /// `self` is the value at which the walk began, or a part of it. It is `exclusive` only if
    /// nothing shares it on the way there.
    unsafe fn walk(&self, visitor: &mut V, exclusive: bool);
}

/// # Safety
///
/// As for [`Walk::walk`].
#[inline]
pub unsafe fn walk_part<V: Visitor>(
    part: &impl Walk<V>,
    key: Key,
    visitor: &mut V,
    exclusive: bool,
) {
    visitor.enter(key);
    // SAFETY: the caller's promise.
    unsafe { part.walk(visitor, exclusive) };
    visitor.leave();
}

macro_rules! walks {
    ($([$($generics:tt)*] $ty:ty => |$this:ident, $visitor:ident, $exclusive:pat_param| $body:expr;)*) => {$(
        // SAFETY: each type gives only what it owns or borrows, has no interior mutability, and
        // passes `exclusive` on only if it cannot be shared.
        #[diagnostic::do_not_recommend]
        unsafe impl<V: Visitor, $($generics)*> Walk<V> for $ty {
            #[inline]
            unsafe fn walk(&$this, $visitor: &mut V, $exclusive: bool) {
                // SAFETY: the parts of a part are parts of the whole.
                unsafe { $body }
            }
        }
    )*};
}

macro_rules! tensors {
    ($([$($generics:tt)*] $ty:ty => $is_owner:literal;)*) => {$(
        // SAFETY: the tensor keeps its own region valid, and is exclusive only as its only owner.
        #[diagnostic::do_not_recommend]
        unsafe impl<V: VisitIn<M>, M: Memory, $($generics)*> Walk<V> for $ty {
            #[inline]
            unsafe fn walk(&self, visitor: &mut V, exclusive: bool) {
                // SAFETY: the caller's promise.
                unsafe { visitor.tensor(self.region(), exclusive && $is_owner) }
            }
        }
    )*};
}

tensors! {
    [T: Element, S: Shape, L: Layout] Tensor<T, S, M, L> => true;
    [] DynTensor<M> => true;
    [] DynShared<M> => false;
}

walks! {
    [T: Element, S: ConstShape] Inline<T, S> => |self, visitor, _| visitor.inline(self.region());
    [X: Walk<V> + ?Sized] &X => |self, visitor, _| X::walk(self, visitor, false);
    [X: Walk<V> + ?Sized] Arc<X> => |self, visitor, _| X::walk(self, visitor, false);
    [X: Walk<V> + ?Sized] &mut X => |self, visitor, exclusive| X::walk(self, visitor, exclusive);
    [X: Walk<V> + ?Sized] Box<X> => |self, visitor, exclusive| X::walk(self, visitor, exclusive);
    [X: Walk<V>] Vec<X> => |self, visitor, exclusive| <[X]>::walk(self, visitor, exclusive);
    [X: Walk<V>] Option<X> => |self, visitor, exclusive| if let Some(part) = self {
        part.walk(visitor, exclusive);
    };
    [X: Walk<V>] [X] => |self, visitor, exclusive| for (at, item) in self.iter().enumerate() {
        walk_part(item, Key::Item(at), visitor, exclusive);
    };
    [X: Walk<V>, const N: usize] [X; N] => |self, visitor, exclusive| for (at, item) in self.iter().enumerate() {
        walk_part(item, Key::Place(at), visitor, exclusive);
    };
}

// SAFETY: it gives no region.
#[diagnostic::do_not_recommend]
unsafe impl<V: Visitor> Walk<V> for () {
    unsafe fn walk(&self, _: &mut V, _: bool) {}
}

macro_rules! tuple {
    ($($X:ident $at:tt)*) => {
        walks!([$($X: Walk<V>),*] ($($X,)*) => |self, visitor, exclusive| {
            $(walk_part(&self.$at, Key::Place($at), visitor, exclusive);)*
        };);
    };
}

for_tuples!(tuple);
