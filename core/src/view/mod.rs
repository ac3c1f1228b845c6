//! Borrowed tensors.

mod access;
pub(crate) mod accessors;
mod axes;
mod construct;
mod convert;
mod elements;
pub(crate) mod format;
mod into_view;
pub mod iter;
mod raw;
mod reshape;
mod slice;
mod tile;

use core::marker::PhantomData;

pub use access::Access;
pub(crate) use axes::Permuted;
pub(crate) use into_view::into_view;
pub use into_view::{IntoView, IntoViewMut};
pub(crate) use raw::Raw;
pub(crate) use reshape::{Reshaped, fits};
pub(crate) use slice::Row;

use crate::layout::{Geometry, Layout, Region, RowMajor, StridesOf};
use crate::shape::HasAxis;
use crate::{Element, Host, Memory, Shape};

/// A shared borrow of a tensor of `T` with shape `S` and layout `L`, in the memory `M`.
///
/// Its methods are listed under [`Span`] and [`Expr`](crate::Expr).
pub type View<'a, T, S, L = RowMajor, M = Host> = Span<&'a T, S, L, M>;

/// An exclusive borrow of a tensor. See [`View`].
///
/// A view operation consumes it; call `view_mut()` first to keep it.
pub type ViewMut<'a, T, S, L = RowMajor, M = Host> = Span<&'a mut T, S, L, M>;

/// The type behind [`View`] and [`ViewMut`]: `R` is `&T` or `&mut T`.
///
/// ```
/// use tenspan::prelude::*;
///
/// let data = [0, 1, 2, 3, 4, 5];
/// let x = View::new(&data, extents![2, 3])?;
/// assert_eq!(x.transpose().at(2).to_vec(), [2, 5]);
/// assert_eq!(size_of_val(&x.transpose()), size_of::<usize>());
/// # Ok::<(), tenspan::Error>(())
/// ```
///
/// An operation on constant extents is checked when the program is built and cannot fail. Where it
/// depends on a run-time extent, call its `try_` twin.
///
/// A host view is also what a kernel receives. In C terms it is a pointer, the run-time extents, and
/// the run-time strides in bytes.
///
/// # Invariants
///
/// 1. The element size is not zero, and times the non-zero extents it is at most `isize::MAX`.
/// 2. The address is not null and is aligned for the element, even in an empty view.
/// 3. Each index inside the shape, times the strides, leads from the address to an aligned,
///    initialised element of one allocation in `M`, whose handle the view holds.
/// 4. Those elements are borrowed as `R` is. The bytes between them are not.
/// 5. If `R` is `&mut T`, no two indices reach the same byte.
///
/// The stride of an axis of extent 1, and each stride of an empty view, can be anything.
#[repr(C)]
#[must_use = "a view operation gives a new view, and changes no element"]
pub struct Span<R, S: Shape, L: Layout = RowMajor, M: Memory = Host> {
    // No field is a projection of `R`, which keeps the lifetime covariant.
    raw: Raw<S, L, M>,
    borrow: PhantomData<R>,
}

impl<T, S: Shape, L: Layout, M: Memory> Clone for View<'_, T, S, L, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S: Shape, L: Layout, M: Memory> Copy for View<'_, T, S, L, M> {}

/// The type of a view's strides.
type Strides<R, S, L> = StridesOf<L, <R as Access>::Element, S>;
/// The position of the axis `A` in `S`.
type Found<S, A, P> = <S as HasAxis<<A as crate::shape::AxisArg>::Key, P>>::At;

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// # Safety
    ///
    /// `raw` has the invariants, for the lifetime of `R`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(raw: Raw<S, L, M>) -> Self {
        // Naming `DTYPE` also refuses a generic element that has padding.
        const { assert!(R::Element::DTYPE.size() > 0, "a tensor's element cannot be zero-sized") };
        Self { raw, borrow: PhantomData }
    }

    /// The view of a region. An empty one may have any address.
    ///
    /// # Safety
    ///
    /// The region has the invariants for the lifetime of `R`, holds `R::Element`, and has the
    /// constant extents of `S` and the strides of `L`.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn from_region(region: Region<M::Handle>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw(Raw::from_region::<R::Element>(region)) }
    }

    #[inline(always)]
    pub(crate) fn raw(&self) -> Raw<S, L, M> {
        self.raw
    }

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        self.raw.geometry::<R::Element>()
    }

    /// The view that an operation gives.
    ///
    /// # Safety
    ///
    /// `geometry` came from this view's through methods of [`Geometry`], and reaches whole, aligned
    /// `R2::Element`s. `S2` and `L2` describe it. If `R2` is exclusive, so is `R`, the geometry does
    /// not overlap itself, and no other view of its elements is used while the result lives.
    #[inline(always)]
    unsafe fn derive<R2: Access, S2: Shape, L2: Layout>(
        &self,
        geometry: Geometry,
    ) -> Span<R2, S2, L2, M> {
        // SAFETY: `Geometry` reaches only bytes of its source and keeps invariant 1. The rest is
        // the caller's promise.
        unsafe { Span::from_raw(self.raw.moved::<R2::Element, S2, L2>(geometry)) }
    }
}
