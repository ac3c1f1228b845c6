//! `TryFrom` in both directions with the buffers of `image`. No conversion copies.
//!
//! The shape is `[height, width, channels]`, or for one channel also `[height, width]`.

use core::ops::{Deref, DerefMut};
use std::format;
use std::vec::Vec;

use image::{ImageBuffer, Pixel};

use crate::shape::rules::proved;
use crate::{Element, Error, Extents, Rejected, Result, Shape, Tensor, View, ViewMut};

/// The shape of an image and its number of samples. Its container may hold more.
fn shape_of<P: Pixel, S: Shape>((width, height): (u32, u32)) -> Result<(S, usize)> {
    let extents = [height as usize, width as usize, P::CHANNEL_COUNT.into()];
    let rank = if S::RANK == 2 && P::CHANNEL_COUNT == 1 { 2 } else { 3 };
    let shape = S::new(&extents[..rank]).map_err(|_| Error::Unexpected {
        op: "from image",
        expected: format!("shape {}", S::OUTLINE),
        actual: format!("{extents:?}"),
    })?;
    crate::layout::check::packed_size("from image", shape.extents(), size_of::<P::Subpixel>())?;
    Ok((shape, extents.iter().product()))
}

/// The width and the height of the image that has these extents.
fn size_of_image<P: Pixel>(extents: Extents) -> Result<(u32, u32)> {
    let size = match *extents {
        [height, width] if P::CHANNEL_COUNT == 1 => Some((width, height)),
        [height, width, channels] if channels == usize::from(P::CHANNEL_COUNT) => {
            Some((width, height))
        }
        _ => None,
    };
    let size =
        size.and_then(|(width, height)| Some((width.try_into().ok()?, height.try_into().ok()?)));
    size.ok_or_else(|| Error::Unexpected {
        op: "into image",
        expected: format!("shape [_, _, {}] with extents below 2^32", P::CHANNEL_COUNT),
        actual: format!("{extents}"),
    })
}

fn buffer<P: Pixel, C: Deref<Target = [P::Subpixel]>>(
    (width, height): (u32, u32),
    samples: C,
) -> ImageBuffer<P, C> {
    ImageBuffer::from_raw(width, height, samples).expect("a packed tensor fills its shape")
}

/// Fails unless `S` takes `[height, width, channels]`, or `[height, width]` for one channel.
impl<'a, T: Element, S: Shape, P: Pixel<Subpixel = T>, C: Deref<Target = [T]>>
    TryFrom<&'a ImageBuffer<P, C>> for View<'a, T, S>
{
    type Error = Error;

    fn try_from(image: &'a ImageBuffer<P, C>) -> Result<Self> {
        let (shape, len) = shape_of::<P, S>(image.dimensions())?;
        Self::new(&image.as_raw()[..len], shape)
    }
}

/// Fails as for a shared view.
impl<'a, T: Element, S: Shape, P: Pixel<Subpixel = T>, C: DerefMut<Target = [T]>>
    TryFrom<&'a mut ImageBuffer<P, C>> for ViewMut<'a, T, S>
{
    type Error = Error;

    fn try_from(image: &'a mut ImageBuffer<P, C>) -> Result<Self> {
        let (shape, len) = shape_of::<P, S>(image.dimensions())?;
        Self::new(&mut (**image)[..len], shape)
    }
}

/// Takes over the allocation. Fails as for a view, and the error holds the image.
impl<T: Element, S: Shape, P: Pixel<Subpixel = T>> TryFrom<ImageBuffer<P, Vec<T>>>
    for Tensor<T, S>
{
    type Error = Rejected<ImageBuffer<P, Vec<T>>>;

    fn try_from(image: ImageBuffer<P, Vec<T>>) -> Result<Self, Self::Error> {
        match shape_of::<P, S>(image.dimensions()) {
            Ok((shape, len)) => {
                let mut samples = image.into_raw();
                samples.truncate(len);
                Ok(proved(Self::from_vec(samples, shape).map_err(Into::into)))
            }
            Err(error) => Err(Rejected::new(error, image)),
        }
    }
}

/// Fails unless the shape is `[height, width, channels]`, or `[height, width]` for one channel.
impl<'a, T: Element, S: Shape, P: Pixel<Subpixel = T>> TryFrom<View<'a, T, S>>
    for ImageBuffer<P, &'a [T]>
{
    type Error = Error;

    fn try_from(view: View<'a, T, S>) -> Result<Self> {
        Ok(buffer(size_of_image::<P>(view.extents())?, view.into_slice()))
    }
}

/// Fails as for a shared view.
impl<'a, T: Element, S: Shape, P: Pixel<Subpixel = T>> TryFrom<ViewMut<'a, T, S>>
    for ImageBuffer<P, &'a mut [T]>
{
    type Error = Error;

    fn try_from(view: ViewMut<'a, T, S>) -> Result<Self> {
        Ok(buffer(size_of_image::<P>(view.extents())?, view.into_slice()))
    }
}

/// Hands over the allocation. Fails as for a view, and the error holds the tensor.
impl<T: Element, S: Shape, P: Pixel<Subpixel = T>> TryFrom<Tensor<T, S>>
    for ImageBuffer<P, Vec<T>>
{
    type Error = Rejected<Tensor<T, S>>;

    fn try_from(tensor: Tensor<T, S>) -> Result<Self, Self::Error> {
        match size_of_image::<P>(tensor.extents()) {
            Ok(size) => Ok(buffer(size, tensor.into_vec())),
            Err(error) => Err(Rejected::new(error, tensor)),
        }
    }
}
