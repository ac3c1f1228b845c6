//! Copies between tensors in any two memories.

use std::alloc::Layout as Block;
use std::sync::Arc;

use tenspan::backend::{Contents, Region, packed_size};
use tenspan::shape::{ConstShape, SameShape};
use tenspan::{
    Const, Element, Error, Host, Inline, IntoView, IntoViewMut, Layout, Memory, Result, Shape,
    Tensor, View, ViewMut,
};

use super::{Buffer, with_handle};
use crate::storage::{AnyMemory, GpuMemory};
use crate::transfer::{self, Side};

pub(super) mod sealed {
    pub trait Sealed {}
}

type RegionIn<M> = Region<<M as Memory>::Handle>;

/// What can be copied to another memory: a typed or dynamic tensor or view, a [`Buffer`], a slice,
/// an array or a vector.
///
/// A copy that involves ordinary host memory is complete when the call returns. Other copies are
/// queued, and whatever uses their result waits for them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to or from a GPU",
    note = "pass a view, or a reference to a tensor, an array or a slice; `eval()` an expression first"
)]
pub trait Transfer: sealed::Sealed {
    /// Where the elements are.
    type Memory: AnyMemory;
    /// A row-major owner of the same elements in the memory `M`.
    type Packed<M: Memory>;

    #[doc(hidden)]
    fn elements(&self) -> RegionIn<Self::Memory>;

    /// # Safety
    ///
    /// `buffer` starts at the region, which is a packed and initialised copy of this one's.
    #[doc(hidden)]
    unsafe fn own<M: Memory>(&self, region: RegionIn<M>, buffer: M::Buffer) -> Self::Packed<M>;

    /// A row-major copy in ordinary host memory.
    fn download(&self) -> Result<Self::Packed<Host>> {
        let op = "download";
        // SAFETY: this gives the block asked for, which `duplicate` fills.
        unsafe { duplicate(op, self, |block| Host::allocate(op, None, block, Contents::Unset)) }
    }

    /// A row-major copy in the same memory, with the same stream and allocator.
    fn deep_copy(&self) -> Result<Self::Packed<Self::Memory>> {
        let (op, like) = ("deep_copy", Some(self.elements().handle));
        // SAFETY: `self` keeps `like` alive. This gives the block asked for, which `duplicate` fills.
        unsafe {
            duplicate(op, self, |block| Self::Memory::allocate(op, like, block, Contents::Unset))
        }
    }
}

#[inline]
pub(super) fn side<M: AnyMemory>(region: &RegionIn<M>) -> Side {
    with_handle(region, M::tracked(region.handle))
}

/// # Safety
///
/// `allocate` gives a new buffer of the size and alignment that it is asked for.
#[inline]
pub(super) unsafe fn duplicate<X: Transfer + ?Sized, M: AnyMemory>(
    op: &'static str,
    source: &X,
    allocate: impl FnOnce(Block) -> Result<M::Buffer>,
) -> Result<X::Packed<M>> {
    let from = side::<X::Memory>(&source.elements());
    packed_size(op, from.extents, from.dtype.size())?;
    let buffer = allocate(transfer::block(op, &from)?)?;
    let (address, handle) = M::locate(&buffer);
    let to = transfer::packed(&from, address.as_ptr(), M::tracked(handle));
    // SAFETY: `source` is borrowed, and `to` is new memory of its shape, which the copy fills.
    unsafe {
        transfer::copy(op, &to, &from)?;
        Ok(source.own(with_handle(&to, handle), buffer))
    }
}

macro_rules! typed {
    ($([$($generics:tt)*] $ty:ty => $T:ty, $S:ty, $M:ty: |$this:ident| $view:expr;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $ty {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Transfer for $ty {
            type Memory = $M;
            type Packed<To: Memory> = Tensor<$T, $S, To>;

            #[inline]
            fn elements(&$this) -> RegionIn<$M> {
                $view.region()
            }

            #[inline]
            unsafe fn own<To: Memory>(&self, region: RegionIn<To>, buffer: To::Buffer) -> Self::Packed<To> {
                // SAFETY: the region is packed, has this element and shape, and lies in the buffer.
                unsafe { Tensor::from_parts(region, buffer) }
            }
        }
    )*};
}

typed! {
    [T: Element, S: Shape, L: Layout, M: AnyMemory] View<'_, T, S, L, M> => T, S, M: |self| self;
    [T: Element, S: Shape, L: Layout, M: AnyMemory] ViewMut<'_, T, S, L, M> => T, S, M: |self| self;
    [T: Element, S: Shape, L: Layout, M: AnyMemory] Tensor<T, S, M, L> => T, S, M: |self| self;
    [T: Element, S: ConstShape] Inline<T, S> => T, S, Host: |self| self;
    [T: Element, M: GpuMemory] Buffer<T, M> => T, (usize,), M: |self| self.view();
    [T: Element, const N: usize] [T; N] => T, (Const<N>,), Host: |self| self.into_view();
    [T: Element] [T] => T, (usize,), Host: |self| self.into_view();
    [T: Element] Vec<T> => T, (usize,), Host: |self| self.into_view();
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<X: Transfer + ?Sized> sealed::Sealed for $pointer {}

        #[diagnostic::do_not_recommend]
        impl<X: Transfer + ?Sized> Transfer for $pointer {
            type Memory = X::Memory;
            type Packed<M: Memory> = X::Packed<M>;

            #[inline]
            fn elements(&self) -> RegionIn<X::Memory> {
                (**self).elements()
            }

            #[inline]
            unsafe fn own<M: Memory>(&self, region: RegionIn<M>, buffer: M::Buffer) -> X::Packed<M> {
                // SAFETY: the caller's promise.
                unsafe { (**self).own(region, buffer) }
            }
        }
    )*};
}

pointers!(&X, &mut X, Arc<X>);

/// A typed destination of a copy: a tensor, a mutable view, a [`Buffer`] or a slice.
pub trait CopyFrom: Transfer {
    /// The element type.
    type Element: Element;
    /// The shape.
    type Shape: Shape;

    /// Copies `source`, which can be in any memory and have any layout. No other byte is written.
    ///
    /// ```no_run
    /// use tenspan_cuda::prelude::*;
    ///
    /// let gpu = Gpu::open(0)?;
    /// let mut x = gpu.zeros::<i32, _>(extents![2, 3])?;
    /// x.at_mut(1).copy_from(&[1, 2, 3])?;
    /// let mut column = [0; 2];
    /// column.copy_from(x.view().transpose().at(2))?;
    /// assert_eq!(column, [0, 3]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the extents differ, in which case nothing is written.
    #[inline]
    fn copy_from<'a, V>(&mut self, source: V) -> Result<()>
    where
        V: IntoView<'a, Element = Self::Element, Memory: AnyMemory>,
        V::Shape: SameShape<Self::Shape>,
    {
        let source = side::<V::Memory>(&source.into_view().region());
        // SAFETY: `self` is borrowed for writing and `source` for reading.
        unsafe { checked_copy("copy_from", &self.target(), &source) }
    }

    #[doc(hidden)]
    fn target(&mut self) -> Side;
}

/// # Safety
///
/// `target` is borrowed for writing and `source` for reading.
#[inline]
pub(super) unsafe fn checked_copy(op: &'static str, target: &Side, source: &Side) -> Result<()> {
    if target.dtype != source.dtype {
        return Err(Error::DTypeMismatch { op, expected: target.dtype, actual: source.dtype });
    }
    if target.extents != source.extents {
        return Err(Error::ShapeMismatch {
            op,
            left: target.extents.into(),
            right: source.extents.into(),
        });
    }
    // SAFETY: the sides agree, and the borrows keep them apart.
    unsafe { transfer::copy(op, target, source) }
}

macro_rules! targets {
    ($([$($generics:tt)*] $ty:ty => $S:ty;)*) => {$(
        impl<T: Element, $($generics)*> CopyFrom for $ty {
            type Element = T;
            type Shape = $S;

            #[inline]
            fn target(&mut self) -> Side {
                side::<Self::Memory>(&self.into_view_mut().region())
            }
        }
    )*};
}

targets! {
    [S: Shape, L: Layout, M: AnyMemory] ViewMut<'_, T, S, L, M> => S;
    [S: Shape, L: Layout, M: AnyMemory] Tensor<T, S, M, L> => S;
    [S: ConstShape] Inline<T, S> => S;
    [M: GpuMemory] Buffer<T, M> => (usize,);
    [const N: usize] [T; N] => (Const<N>,);
    [] [T] => (usize,);
}
