//! `TryFrom` in both directions with ndarray's views and arrays. No conversion copies.

use ndarray::{
    Array, ArrayBase, ArrayView, ArrayViewMut, Axis, Dimension, IxDyn, RawData, ShapeBuilder,
    StrideShape,
};

use crate::layout::Region;
use crate::memory::HostBuffer;
use crate::shape::HasRank;
use crate::view::Raw;
use crate::{
    Element, Error, Host, Layout, Memory, NamedLayout, Rejected, Result, Shape, Span, Strided,
    Tensor, View, ViewMut,
};

const FROM: &str = "from ndarray";
const INTO: &str = "into ndarray";

/// A dimension type of ndarray that has the rank of `S`, or any rank.
#[diagnostic::on_unimplemented(message = "ndarray's `{Self}` does not have the rank of `{S}`")]
pub trait Fits<S>: Dimension {}

impl<S: HasRank<N>, const N: usize> Fits<S> for ndarray::Dim<[usize; N]> where Self: Dimension {}
impl<S> Fits<S> for IxDyn {}

/// Checks an array against the types, and for writing, that it cannot overlap itself.
fn described<T: Element, S: Shape, L: NamedLayout>(
    first: *const T,
    shape: &[usize],
    strides: &[isize],
    is_mut: bool,
) -> Result<Region<()>> {
    let extents = S::checked(FROM, shape)?.extents();
    // ndarray keeps each stride that is taken within `isize` bytes.
    let bytes =
        |axis| strides.get(axis).map_or(0, |it: &isize| it.wrapping_mul(size_of::<T>() as isize));
    let (address, strides) = (first.cast_mut().cast(), core::array::from_fn(bytes));
    let region = Region { address, dtype: T::DTYPE, extents, strides, handle: () };
    region.check_view(FROM, is_mut)?;
    Ok(Raw::<S, Strided, Host>::from_region::<T>(region).with_layout::<T, L>(FROM)?.region::<T>())
}

fn dimension<D: Dimension>(rank: usize, value: impl Fn(usize) -> usize) -> D {
    let mut dimension = D::zeros(rank);
    (0..rank).for_each(|axis| dimension[axis] = value(axis));
    dimension
}

/// A view's region as an ndarray of its rank. ndarray starts only from strides that are not negative,
/// so `build` gets those, and the lowest element. They reach the region's elements and no others.
fn converted<T, B: RawData, D: Dimension>(
    region: Region<()>,
    build: impl FnOnce(StrideShape<D>, *mut T) -> ArrayBase<B, D>,
) -> Result<ArrayBase<B, D>> {
    let (strides, rank) = (region.element_strides(INTO)?, region.extents.len());
    let shape: D = dimension(rank, |axis| region.extents[axis]);
    if region.count() == 0 {
        return Ok(build(shape.into(), region.address.cast()));
    }
    let stride = |axis: usize| if region.extents[axis] > 1 { strides[axis] } else { 0 };
    let shape = shape.strides(dimension(rank, |axis| stride(axis).unsigned_abs()));
    let mut array = build(shape, region.address.wrapping_offset(region.span().start).cast());
    (0..rank).filter(|&axis| stride(axis) < 0).for_each(|axis| array.invert_axis(Axis(axis)));
    Ok(array)
}

/// Fails if a constant extent differs, or the strides are not those of `L`.
impl<'a, T: Element, S: Shape, L: NamedLayout, D: Fits<S>> TryFrom<ArrayView<'a, T, D>>
    for View<'a, T, S, L>
{
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        let region = described::<T, S, L>(array.as_ptr(), array.shape(), array.strides(), false)?;
        // SAFETY: the region was checked, and reaches the elements that `array` borrows for `'a`.
        Ok(unsafe { Span::from_region(region) })
    }
}

/// Fails if a constant extent differs, or the strides are not those of `L`.
impl<'a, T: Element, S: Shape, L: NamedLayout, D: Fits<S>> TryFrom<ArrayViewMut<'a, T, D>>
    for ViewMut<'a, T, S, L>
{
    type Error = Error;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let region =
            described::<T, S, L>(array.as_mut_ptr(), array.shape(), array.strides(), true)?;
        // SAFETY: the region was checked, and takes over the exclusive borrow of `array`.
        Ok(unsafe { Span::from_region(region) })
    }
}

/// Takes over the allocation. Fails as for views, and the error holds the array.
impl<T: Element, S: Shape, L: NamedLayout, D: Fits<S>> TryFrom<Array<T, D>>
    for Tensor<T, S, Host, L>
{
    type Error = Rejected<Array<T, D>>;

    fn try_from(array: Array<T, D>) -> Result<Self, Self::Error> {
        let mut region =
            match described::<T, S, L>(array.as_ptr(), array.shape(), array.strides(), true) {
                Ok(region) => region,
                Err(error) => return Err(Rejected::new(error, array)),
            };
        let (data, first) = array.into_raw_vec_and_offset();
        let buffer = HostBuffer::from_vec(data);
        region.address =
            Host::locate(&buffer).0.as_ptr().wrapping_add(first.unwrap_or(0) * size_of::<T>());
        // SAFETY: the region was checked, and reaches the array's elements, which `buffer` now owns.
        Ok(unsafe { Self::from_parts(region, buffer) })
    }
}

/// Fails if a stride is no whole number of elements.
impl<'a, T: Element, S: Shape, L: Layout, D: Fits<S>> TryFrom<View<'a, T, S, L>>
    for ArrayView<'a, T, D>
{
    type Error = Error;

    fn try_from(view: View<'a, T, S, L>) -> Result<Self> {
        // SAFETY: the strides reach the elements that `view` borrows for `'a`. A view's address is
        // aligned and not null, and its sizes fit in `isize`.
        converted(view.region(), |shape, first| unsafe { Self::from_shape_ptr(shape, first) })
    }
}

/// Fails if a stride is no whole number of elements.
impl<'a, T: Element, S: Shape, L: Layout, D: Fits<S>> TryFrom<ViewMut<'a, T, S, L>>
    for ArrayViewMut<'a, T, D>
{
    type Error = Error;

    fn try_from(view: ViewMut<'a, T, S, L>) -> Result<Self> {
        // SAFETY: as for a shared view. Each element is reached once, under the exclusive borrow.
        converted(view.region(), |shape, first| unsafe { Self::from_shape_ptr(shape, first) })
    }
}

/// Hands over the allocation, as [`Tensor::into_vec`] does.
impl<T: Element, S: Shape, D: Fits<S>> From<Tensor<T, S>> for Array<T, D> {
    fn from(tensor: Tensor<T, S>) -> Self {
        let shape: D = dimension(S::RANK, |axis| tensor.extents()[axis]);
        Self::from_shape_vec(shape, tensor.into_vec()).expect("a packed tensor fills its shape")
    }
}
