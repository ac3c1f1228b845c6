//! The checked step to typed tensors, and the free one back.

use super::owner::Storage;
use super::{Access, DynTensor, DynView, DynViewMut, Dynamic};
use crate::layout::Region;
use crate::shape::ConstShape;
use crate::view::Raw;
use crate::{
    Element, Error, Inline, Layout, Memory, NamedLayout, Rejected, Result, Shape, Span, Strided,
    Tensor, View, ViewMut,
};

impl<A: Access, M: Memory> Dynamic<A, M> {
    fn raw<T: Element, S: Shape, L: NamedLayout>(&self, op: &'static str) -> Result<Raw<S, L, M>> {
        self.expect_dtype(op, T::DTYPE)?;
        S::checked(op, self.shape())?;
        Raw::<S, Strided, M>::from_region::<T>(self.region).with_layout::<T, L>(op)
    }
}

impl<'a, M: Memory> DynView<'a, M> {
    /// The same elements as a typed view.
    ///
    /// # Errors
    ///
    /// If the element type, the rank or a constant extent differs, or the strides are not those of
    /// `L`. Any strides are [`Strided`].
    pub fn typed<T: Element, S: Shape, L: NamedLayout>(self) -> Result<View<'a, T, S, L, M>> {
        // SAFETY: `raw` has checked the types, and the view takes over this borrow.
        self.raw::<T, S, L>("typed").map(|raw| unsafe { Span::from_raw(raw) })
    }
}

impl<'a, M: Memory> DynViewMut<'a, M> {
    /// The same elements as a typed mutable view.
    ///
    /// # Errors
    ///
    /// As for [`DynView::typed`].
    pub fn typed<T: Element, S: Shape, L: NamedLayout>(self) -> Result<ViewMut<'a, T, S, L, M>> {
        // SAFETY: `raw` has checked the types, and the view takes over this exclusive borrow.
        self.raw::<T, S, L>("typed").map(|raw| unsafe { Span::from_raw(raw) })
    }
}

impl<M: Memory> DynTensor<M> {
    /// The same memory as a typed tensor, which has no name.
    ///
    /// # Errors
    ///
    /// As for [`DynView::typed`], and if the memory belongs to other code.
    pub fn into_typed<T: Element, S: Shape, L: NamedLayout>(
        self,
    ) -> Result<Tensor<T, S, M, L>, Rejected<Self>> {
        let op = "into_typed";
        match (self.raw::<T, S, L>(op), self) {
            (Ok(raw), Self { holder: Storage::Buffer(buffer), .. }) => {
                // SAFETY: `raw` has checked the types, and lies in the buffer without overlap.
                Ok(unsafe { Tensor::from_parts(raw.region::<T>(), buffer) })
            }
            (Ok(_), foreign) => Err(Rejected::new(Error::Foreign { op }, foreign)),
            (Err(error), tensor) => Err(Rejected::new(error, tensor)),
        }
    }
}

impl<T: Element, S: Shape, L: Layout, M: Memory> From<Tensor<T, S, M, L>> for DynTensor<M> {
    fn from(tensor: Tensor<T, S, M, L>) -> Self {
        let (region, buffer): (Region<M::Handle>, _) = tensor.into_parts();
        Self { region, name: None, holder: Storage::Buffer(buffer) }
    }
}

impl<'a, T: Element, S: Shape, L: Layout, M: Memory> From<View<'a, T, S, L, M>> for DynView<'a, M> {
    fn from(view: View<'a, T, S, L, M>) -> Self {
        Self { region: view.region(), name: None, holder: () }
    }
}

impl<'a, T: Element, S: Shape, L: Layout, M: Memory> From<ViewMut<'a, T, S, L, M>>
    for DynViewMut<'a, M>
{
    fn from(view: ViewMut<'a, T, S, L, M>) -> Self {
        Self { region: view.region(), name: None, holder: () }
    }
}

impl<'a, T: Element, S: Shape, L: Layout, M: Memory> From<&'a Tensor<T, S, M, L>>
    for DynView<'a, M>
{
    fn from(tensor: &'a Tensor<T, S, M, L>) -> Self {
        tensor.view().into()
    }
}

impl<'a, T: Element, S: Shape, L: Layout, M: Memory> From<&'a mut Tensor<T, S, M, L>>
    for DynViewMut<'a, M>
{
    fn from(tensor: &'a mut Tensor<T, S, M, L>) -> Self {
        tensor.view_mut().into()
    }
}

impl<'a, T: Element, S: ConstShape> From<&'a Inline<T, S>> for DynView<'a> {
    fn from(tensor: &'a Inline<T, S>) -> Self {
        tensor.view().into()
    }
}
