//! The same view under another type.

use core::ptr::NonNull;

use super::{Access, Span, View, ViewMut};
use crate::shape::IntoShape;
use crate::shape::rules::{self, prove, proved};
use crate::{Element, IsRowMajor, Layout, Memory, NamedLayout, OnHost, Result, Shape, Strided};

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// Changes the type of the shape, but no extent: it names or forgets extents, and turns a
    /// computed one into the equal constant.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let frame = Tensor::<u8, _>::zeros(extents![1080, 1920, 3])?;
    /// let _: View<u8, shape![6_220_800]> = frame.view().flatten().into_shape();
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn into_shape<To: Shape>(self) -> Span<R, To, L, M>
    where
        S: IntoShape<To>,
    {
        const { prove(rules::into_shape(S::OUTLINE, To::OUTLINE)) };
        proved(self.try_into_shape())
    }

    /// [`into_shape`](Self::into_shape) that also makes run-time extents constant, named or not,
    /// with an error if one differs.
    #[inline(always)]
    pub fn try_into_shape<To: Shape>(self) -> Result<Span<R, To, L, M>>
    where
        S: IntoShape<To>,
    {
        let raw = self.raw.with_shape::<R::Element, To>("into_shape")?;
        // SAFETY: the extents and strides are the same. `self` is consumed.
        Ok(unsafe { Span::from_raw(raw) })
    }

    /// Makes every extent a plain run-time one.
    #[inline(always)]
    pub fn into_dyn(self) -> Span<R, S::Dyn, L, M> {
        // SAFETY: the extents and strides are the same. `self` is consumed.
        unsafe { self.derive(self.geometry()) }
    }

    /// The view under a named layout. Strides that are never taken do not count.
    ///
    /// # Errors
    ///
    /// If the strides are not those of that layout.
    #[inline(always)]
    pub fn try_into_layout<To: NamedLayout>(self) -> Result<Span<R, S, To, M>> {
        let raw = self.raw.with_layout::<R::Element, To>("try_into_layout")?;
        // SAFETY: each index reaches the same element. `self` is consumed.
        Ok(unsafe { Span::from_raw(raw) })
    }

    /// Makes every stride a run-time one.
    #[inline(always)]
    pub fn into_strided(self) -> Span<R, S, Strided, M> {
        // SAFETY: the extents and strides are the same. `self` is consumed.
        unsafe { self.derive(self.geometry()) }
    }

    /// The elements as a slice, for as long as the view borrowed them.
    #[inline(always)]
    pub fn into_slice(self) -> R::Slice
    where
        L: IsRowMajor,
        M: OnHost,
    {
        let count = self.raw.shape().extents().iter().product();
        // SAFETY: a row-major host view covers `count` packed elements, which it borrows as `R`.
        // Its address is aligned even if there are none.
        unsafe { R::slice(NonNull::slice_from_raw_parts(self.raw.address.cast(), count)) }
    }
}

impl<'a, T: Element, S: Shape, L: Layout, M: Memory> From<ViewMut<'a, T, S, L, M>>
    for View<'a, T, S, L, M>
{
    #[inline(always)]
    fn from(view: ViewMut<'a, T, S, L, M>) -> Self {
        // SAFETY: an exclusive borrow is given up for a shared one.
        unsafe { Self::from_raw(view.raw) }
    }
}
