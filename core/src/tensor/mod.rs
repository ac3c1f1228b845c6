//! Tensors that own their elements.

mod convert;
mod host;
mod inline;
mod views;

use core::alloc::Layout as Block;
use core::marker::PhantomData;

pub use inline::Inline;

use crate::layout::Region;
use crate::layout::check::packed_size;
use crate::memory::Contents;
use crate::shape::MAX_RANK;
use crate::view::accessors::{readers, writers};
use crate::view::{Raw, into_view};
use crate::{Element, Error, Host, Layout, Memory, Pitched, Result, RowMajor, Shape};

/// An owned tensor of `T` with shape `S`, in the memory `M`.
///
/// The view operations, such as slicing and permuting, are on its [`view`](Self::view) and
/// [`view_mut`](Self::view_mut). A reference to it is an [`Expr`](crate::Expr).
///
/// ```
/// use tenspan::prelude::*;
///
/// dim!(Batch);
/// let mut x = Tensor::<f32, _>::zeros(extents![Batch(2), 3])?;
/// x[[1, 2]] = 4.0;
/// let y = (&x + 1.0).sqrt().eval()?;
/// assert_eq!(y.at(0).as_slice(), [1.0; 3]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Tensor<T, S: Shape, M: Memory = Host, L: Layout = RowMajor> {
    // It has the invariants of a mutable view into `buffer`.
    raw: Raw<S, L, M>,
    buffer: M::Buffer,
    element: PhantomData<T>,
}

impl<T: Element, S: Shape, M: Memory> Tensor<T, S, M> {
    /// Allocates a packed tensor, with the device, stream and allocator of `like`.
    ///
    /// # Safety
    ///
    /// As for [`Memory::allocate`].
    #[doc(hidden)]
    #[inline]
    pub unsafe fn allocate(
        op: &'static str,
        like: Option<M::Handle>,
        shape: S,
        contents: Contents,
    ) -> Result<Self> {
        let (extents, element_size) = (shape.extents(), size_of::<T>());
        let block =
            Block::from_size_align(packed_size(op, extents, element_size)?, align_of::<T>())
                .map_err(|_| Error::Overflow { op, shape: extents.into(), element_size })?;
        // SAFETY: the caller's promise.
        let buffer = unsafe { M::allocate(op, like, block, contents) }?;
        let (address, handle) = M::locate(&buffer);
        // SAFETY: the packed shape covers the new buffer, which is aligned for `T`.
        Ok(unsafe { Self::from_raw(Raw::new(address, shape, &[0; MAX_RANK], handle), buffer) })
    }
}

impl<T: Element, S: Shape, M: Memory, L: Layout> Tensor<T, S, M, L> {
    /// # Safety
    ///
    /// `raw` has the invariants of a mutable view of `T` for as long as `buffer` lives.
    #[inline(always)]
    unsafe fn from_raw(raw: Raw<S, L, M>, buffer: M::Buffer) -> Self {
        const { assert!(T::DTYPE.size() > 0, "a tensor's element cannot be zero-sized") };
        Self { raw, buffer, element: PhantomData }
    }

    /// Owns `region` through `buffer`. An empty region may have any address.
    ///
    /// # Safety
    ///
    /// The region has the invariants of a mutable view for as long as the buffer lives, holds `T`,
    /// and has the constant extents of `S` and the strides of `L`.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn from_parts(region: Region<M::Handle>, buffer: M::Buffer) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw(Raw::from_region::<T>(region), buffer) }
    }

    #[doc(hidden)]
    #[inline]
    pub fn into_parts(self) -> (Region<M::Handle>, M::Buffer) {
        (self.region(), self.buffer)
    }

    #[doc(hidden)]
    #[inline]
    pub fn buffer(&self) -> &M::Buffer {
        &self.buffer
    }

    #[inline(always)]
    fn raw(&self) -> Raw<S, L, M> {
        self.raw
    }

    #[inline(always)]
    fn raw_mut(&mut self) -> Raw<S, L, M> {
        self.raw
    }
}

impl<T: Element, S: Shape, M: Memory> Tensor<T, S, M, Pitched> {
    /// The distance in bytes from one row to the next.
    #[inline]
    pub fn pitch(&self) -> usize {
        self.view().pitch()
    }
}

readers!([S: Shape, M: Memory, L: Layout] Tensor<T, S, M, L> => '_, L, M);
writers!([S: Shape, M: Memory, L: Layout] Tensor<T, S, M, L> => L, M);
into_view!([S: Shape, M: Memory, L: Layout] &'a Tensor<T, S, M, L> => S, L, M: |self| self.view());
into_view!(mut [S: Shape, M: Memory, L: Layout] &'a mut Tensor<T, S, M, L> => S, L, M: |self| self.view_mut());
