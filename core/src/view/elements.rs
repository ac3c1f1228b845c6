//! The same bytes as other elements. Any bytes are a valid element, so only sizes and alignment count.

use super::{Access, Span, Strides};
use crate::layout::{Derived, Geometry, Kind, Region};
use crate::shape::computed::SizeOf;
use crate::shape::list::{Append, Init, LastDim};
use crate::shape::rules::{self, footprint, prove, proved};
use crate::shape::{HasRoom, MinRank};
use crate::{Const, Dim, Element, Field, Layout, Memory, Result, Shape, Unit};

type Unpacked<R, S, L, M, U, D> = Span<
    <R as Access>::To<U>,
    Append<S, D>,
    <L as Kind>::Rows<Append<Strides<R, S, L>, SizeOf<U>>>,
    M,
>;
type Packed<R, S, L, M, U> =
    Span<<R as Access>::To<U>, Init<S>, <L as Kind>::Rows<Init<Strides<R, S, L>>>, M>;
type FieldView<R, S, L, M, F> = Span<<R as Access>::To<F>, S, Derived<L, Strides<R, S, L>>, M>;
type Bytes<R, S, L, M> = Unpacked<R, S, L, M, u8, SizeOf<<R as Access>::Element>>;

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// One field of each element.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// #[derive(Element, Clone, Copy)]
    /// #[repr(C)]
    /// struct Point { x: f32, y: f32 }
    ///
    /// let points = Tensor::vector([Point { x: 1.0, y: 2.0 }, Point { x: 3.0, y: 4.0 }]);
    /// assert_eq!(points.view().field(Point::Y).to_vec(), [2.0, 4.0]);
    /// ```
    #[inline(always)]
    pub fn field<F: Element>(self, field: Field<R::Element, F>) -> FieldView<R, S, L, M, F> {
        let moved = Geometry { offset: field.offset() as isize, ..self.geometry() };
        // SAFETY: a `Field` is an aligned `F` inside its struct, and no extent or stride changed.
        // `self` is consumed.
        unsafe { self.derive(moved) }
    }

    /// Views each element as a new last axis of `N` values of `U`: `unpack::<u8, 3>()` for a pixel.
    #[inline(always)]
    pub fn unpack<U: Element, const N: usize>(self) -> Unpacked<R, S, L, M, U, Const<N>>
    where
        S: HasRoom<(Unit,)>,
    {
        const { prove(rules::unpack(footprint::<R::Element>(), footprint::<U>(), N)) };
        // SAFETY: as proved, `N` aligned values of `U` fill an element. `self` is consumed.
        unsafe { self.derive(self.geometry().unpack(N, size_of::<U>())) }
    }

    /// Views each element as a new last axis of bytes.
    #[inline(always)]
    pub fn bytes(self) -> Bytes<R, S, L, M>
    where
        S: HasRoom<(Unit,)>,
    {
        // SAFETY: an element has no padding, and bytes need no alignment. `self` is consumed.
        unsafe { self.derive(self.geometry().unpack(size_of::<R::Element>(), 1)) }
    }

    /// Views the last axis as one element `U`: the reverse of [`unpack`](Self::unpack).
    #[inline(always)]
    pub fn pack<U: Element>(self) -> Packed<R, S, L, M, U>
    where
        S: MinRank<1>,
    {
        const {
            prove(rules::pack(
                S::OUTLINE,
                LastDim::<Strides<R, S, L>>::STATIC,
                footprint::<R::Element>(),
                footprint::<U>(),
            ))
        };
        proved(self.try_pack())
    }

    /// [`pack`](Self::pack), with an error unless the last axis is contiguous, has the size of a `U`
    /// and is aligned for one.
    #[inline(always)]
    pub fn try_pack<U: Element>(self) -> Result<Packed<R, S, L, M, U>>
    where
        S: MinRank<1>,
    {
        let Geometry { extents, strides, .. } =
            self.geometry().pack("pack", size_of::<R::Element>(), size_of::<U>())?;
        let region =
            Region { dtype: U::DTYPE, extents, strides, ..self.raw.region::<R::Element>() };
        if align_of::<U>() > align_of::<R::Element>() {
            region.validate("pack")?;
        }
        // SAFETY: each `U` is one contiguous last axis of `self`, which is consumed, and is aligned.
        // The types drop that extent and stride.
        Ok(unsafe { Span::from_region(region) })
    }

    /// Views each element's bits as a `U` of the same size, such as an `f32` as a `u32`.
    #[inline(always)]
    pub fn reinterpret<U: Element>(self) -> Span<R::To<U>, S, L, M> {
        const { prove(rules::unpack(footprint::<R::Element>(), footprint::<U>(), 1)) };
        // SAFETY: as proved, `U` has the same size and no stricter alignment. `self` is consumed.
        unsafe { Span::from_raw(self.raw) }
    }
}
