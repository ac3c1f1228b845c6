//! The same owner under another type. None of this copies, and a failure gives the tensor back.

use super::Tensor;
use crate::shape::rules::{self, prove, proved};
use crate::shape::{IntoShape, ShapeArg};
use crate::view::{Raw, Reshaped, fits};
use crate::{
    Element, IsRowMajor, Layout, Memory, NamedLayout, Rejected, Result, RowMajor, Shape, Strided,
};

impl<T: Element, S: Shape, M: Memory, L: Layout> Tensor<T, S, M, L> {
    /// # Safety
    ///
    /// `raw` reaches each element of `self` once.
    #[inline]
    unsafe fn retype<S2: Shape, L2: Layout>(
        self,
        raw: Result<Raw<S2, L2, M>>,
    ) -> Result<Tensor<T, S2, M, L2>, Rejected<Self>> {
        match raw {
            // SAFETY: the caller's promise.
            Ok(raw) => Ok(unsafe { Tensor::from_raw(raw, self.buffer) }),
            Err(error) => Err(Rejected::new(error, self)),
        }
    }

    /// The owned form of [`Span::into_shape`](crate::Span::into_shape).
    #[inline]
    pub fn into_shape<To: Shape>(self) -> Tensor<T, To, M, L>
    where
        S: IntoShape<To>,
    {
        const { prove(rules::into_shape(S::OUTLINE, To::OUTLINE)) };
        proved(self.try_into_shape().map_err(Into::into))
    }

    /// The owned form of [`Span::try_into_shape`](crate::Span::try_into_shape).
    #[inline]
    pub fn try_into_shape<To: Shape>(self) -> Result<Tensor<T, To, M, L>, Rejected<Self>>
    where
        S: IntoShape<To>,
    {
        let raw = self.raw.with_shape::<T, To>("into_shape");
        // SAFETY: the extents and strides are the same.
        unsafe { self.retype(raw) }
    }

    /// Makes every extent a plain run-time one.
    #[inline]
    pub fn into_dyn(self) -> Tensor<T, S::Dyn, M, L> {
        // SAFETY: the extents and strides are the same.
        unsafe { Tensor::from_raw(self.view().into_dyn().raw(), self.buffer) }
    }

    /// The owned form of [`Span::try_into_layout`](crate::Span::try_into_layout).
    #[inline]
    pub fn try_into_layout<To: NamedLayout>(self) -> Result<Tensor<T, S, M, To>, Rejected<Self>> {
        let raw = self.raw.with_layout::<T, To>("try_into_layout");
        // SAFETY: each index reaches the same element.
        unsafe { self.retype(raw) }
    }

    /// Makes every stride a run-time one.
    #[inline]
    pub fn into_strided(self) -> Tensor<T, S, M, Strided> {
        // SAFETY: the extents and strides are the same.
        unsafe { Tensor::from_raw(self.view().into_strided().raw(), self.buffer) }
    }

    /// The owned form of [`Span::reshape`](crate::Span::reshape).
    #[inline]
    pub fn into_reshaped<To: ShapeArg>(self, shape: To) -> Tensor<T, Reshaped<S, To>, M, RowMajor>
    where
        L: IsRowMajor,
    {
        const { prove(fits::<S, To>("into_reshaped")) };
        proved(self.try_into_reshaped(shape).map_err(Into::into))
    }

    /// The owned form of [`Span::try_reshape`](crate::Span::try_reshape).
    #[inline]
    pub fn try_into_reshaped<To: ShapeArg>(
        self,
        shape: To,
    ) -> Result<Tensor<T, Reshaped<S, To>, M>, Rejected<Self>>
    where
        L: IsRowMajor,
    {
        let raw = self.raw.reshaped::<T, To>(shape);
        // SAFETY: both are packed and have as many elements.
        unsafe { self.retype(raw) }
    }
}
