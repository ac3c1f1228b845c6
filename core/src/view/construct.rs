//! Host views of slices and pointers.

use core::ptr::NonNull;

use super::{Access, Raw, Span, View, ViewMut};
use crate::layout::check::packed_size;
use crate::layout::{ByteStrides, Region};
use crate::shape::MAX_RANK;
use crate::{ColMajor, Const, Element, Error, Host, Layout, Pitched, Result, Shape, Strided};

impl<S: Shape, L: Layout> Raw<S, L, Host> {
    /// Describes all of `elements`, in a layout that stores no stride.
    #[inline]
    pub fn packed<T>(op: &'static str, elements: NonNull<[T]>, shape: S) -> Result<Self> {
        packed_size(op, shape.extents(), size_of::<T>())?;
        let (needed, actual) = (shape.extents().iter().product(), elements.len());
        if needed != actual {
            return Err(Error::Length { op, shape: shape.extents().into(), needed, actual });
        }
        Ok(Self::new(elements.cast(), shape, &[0; MAX_RANK], ()))
    }
}

impl<R: Access, S: Shape> Span<R, S> {
    /// Views a slice in row-major order.
    ///
    /// # Errors
    ///
    /// Unless the slice has exactly the shape's number of elements.
    #[inline]
    pub fn new(data: R::Slice, shape: S) -> Result<Self> {
        let raw = Raw::packed("View::new", R::lend(data), shape)?;
        // SAFETY: the packed shape covers the borrowed slice once.
        Ok(unsafe { Self::from_raw(raw) })
    }
}

impl<R: Access, S: Shape> Span<R, S, ColMajor> {
    /// Views a slice in column-major order.
    ///
    /// # Errors
    ///
    /// Unless the slice has exactly the shape's number of elements.
    #[inline]
    pub fn col_major(data: R::Slice, shape: S) -> Result<Self> {
        let raw = Raw::packed("View::col_major", R::lend(data), shape)?;
        // SAFETY: the packed shape covers the borrowed slice once.
        Ok(unsafe { Self::from_raw(raw) })
    }
}

impl<R: Access, S: Shape> Span<R, S, Pitched> {
    /// Views rows that start `pitch` bytes apart. The last row needs no padding after it.
    ///
    /// For a pitch that is no multiple of a pixel, view the bytes and [`pack`](Self::pack) them.
    ///
    /// # Errors
    ///
    /// If the slice is too short, or the pitch is misaligned or less than a row.
    pub fn pitched(data: R::Slice, shape: S, pitch: usize) -> Result<Self> {
        const OP: &str = "View::pitched";
        let elements = R::lend(data);
        let raw =
            Raw::<S, Pitched, Host>::new(elements.cast(), shape, &[pitch as isize; MAX_RANK], ());
        let region = raw.region::<R::Element>();
        if pitch > isize::MAX as usize {
            let element_size = size_of::<R::Element>();
            return Err(Error::Overflow { op: OP, shape: region.extents.into(), element_size });
        }
        let view = Self::inside(OP, elements, region)?;
        let row = region.extents.iter().skip(1).product::<usize>() * size_of::<R::Element>();
        if S::RANK > 0 && pitch < row {
            return Err(view.geometry().refuse(OP, "pitched: the pitch is less than a row"));
        }
        Ok(view)
    }
}

impl<R: Access, S: Shape> Span<R, S, Strided> {
    /// Views a slice with any strides, counted in elements.
    ///
    /// The lowest element that the view reaches is the slice's first, so with a negative stride the
    /// view starts further in.
    ///
    /// # Errors
    ///
    /// If the slice is too short, or a mutable view might overlap itself.
    pub fn with_element_strides(data: R::Slice, shape: S, strides: S::Strides) -> Result<Self> {
        let elements = R::lend(data);
        let bytes = padded(strides.as_ref())
            .map(|stride| stride.saturating_mul(size_of::<R::Element>() as isize));
        let raw = Raw::<S, Strided, Host>::new(elements.cast(), shape, &bytes, ());
        Self::inside("View::with_element_strides", elements, raw.region::<R::Element>())
    }

    /// Views memory through a pointer to the element whose indices are all zero.
    ///
    /// # Errors
    ///
    /// If a size overflows, an element is misaligned or at null, or a mutable view might overlap
    /// itself. An empty view takes any pointer.
    ///
    /// # Safety
    ///
    /// Each element that the shape and the strides reach is initialised, lies in one allocation, and
    /// can be borrowed as `R` is for its whole lifetime.
    pub unsafe fn from_raw_parts(
        first: *const R::Element,
        shape: S,
        byte_strides: S::Strides,
    ) -> Result<Self> {
        let region = Region {
            address: first.cast_mut().cast(),
            dtype: R::Element::DTYPE,
            extents: shape.extents(),
            strides: padded(byte_strides.as_ref()),
            handle: (),
        };
        region.check_view("View::from_raw_parts", R::IS_MUT)?;
        // SAFETY: invariants 1, 2 and 5 were checked, and the caller promises the others.
        Ok(unsafe { Self::from_region(region) })
    }
}

fn padded(strides: &[isize]) -> ByteStrides {
    core::array::from_fn(|axis| strides.get(axis).copied().unwrap_or(0))
}

impl<R: Access, S: Shape, L: Layout> Span<R, S, L> {
    /// Puts the lowest byte of `region`, which has this shape and layout, at the start of `elements`.
    fn inside(
        op: &'static str,
        elements: NonNull<[R::Element]>,
        mut region: Region<()>,
    ) -> Result<Self> {
        let span = region.check_view(op, R::IS_MUT)?;
        let (needed, actual) =
            (span.len().div_ceil(size_of::<R::Element>().max(1)), elements.len());
        if needed > actual {
            return Err(Error::Length { op, shape: region.extents.into(), needed, actual });
        }
        region.address = region.address.wrapping_offset(-span.start);
        // SAFETY: the span lies inside the slice, which callers borrow as `R`. It moved by a sum of
        // aligned strides, and any bytes are an element. The other invariants were checked.
        Ok(unsafe { Self::from_region(region) })
    }
}

macro_rules! slices {
    ($($View:ident $($mut:ident)?;)*) => {$(
        impl<'a, T: Element> From<&'a $($mut)? [T]> for $View<'a, T, (usize,)> {
            #[inline]
            fn from(data: &'a $($mut)? [T]) -> Self {
                let shape = (data.len(),);
                crate::shape::rules::proved(Self::new(data, shape))
            }
        }

        impl<'a, T: Element, const N: usize> From<&'a $($mut)? [T; N]> for $View<'a, T, (Const<N>,)> {
            #[inline]
            fn from(data: &'a $($mut)? [T; N]) -> Self {
                crate::shape::rules::proved(Self::new(data, (Const,)))
            }
        }
    )*};
}

slices!(View; ViewMut mut;);
