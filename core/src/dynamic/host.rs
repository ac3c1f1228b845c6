//! Dynamic tensors in the host's memory, and their bytes.

use core::fmt;
use core::ptr::NonNull;

use super::{Access, DynTensor, DynView, DynViewMut, Dynamic, Writable, checked, region};
use crate::layout::Region;
use crate::memory::Contents;
use crate::shape::MAX_RANK;
use crate::{DType, Error, Host, Memory, Result};

impl DynTensor {
    /// A packed tensor of zeros on the host.
    ///
    /// # Errors
    ///
    /// If the rank is above 8, the size overflows, or there is no room.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        // SAFETY: the contents are zeroed.
        unsafe { Self::on_host("zeros", dtype, shape, Contents::Zeroed) }
    }

    /// Copies packed row-major elements in the host's byte order. `bytes` need not be aligned.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros), and if `bytes` has another length than the tensor.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        // Before the allocation, so that a false shape costs no memory.
        let op = "from_bytes";
        packed(op, dtype, shape, bytes.as_ptr().cast_mut(), bytes.len())?;
        // SAFETY: the new tensor is as long as `bytes`, which fill it.
        unsafe {
            let tensor = Self::on_host(op, dtype, shape, Contents::Unset)?;
            tensor.region.address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Ok(tensor)
        }
    }

    /// # Safety
    ///
    /// With `Contents::Unset`, the caller writes each element before safe code gets the tensor.
    pub(super) unsafe fn on_host(
        op: &'static str,
        dtype: DType,
        shape: &[usize],
        contents: Contents,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            Self::allocate_with(op, dtype, shape, |block| Host::allocate(op, None, block, contents))
        }
    }
}

impl<'a> DynView<'a> {
    /// Borrows packed row-major elements in the host's byte order.
    ///
    /// # Errors
    ///
    /// If the rank is above 8, or `bytes` is misaligned or has another length than the tensor.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &'a [u8]) -> Result<Self> {
        let region = packed("from_bytes", dtype, shape, bytes.as_ptr().cast_mut(), bytes.len())?;
        region.validate("from_bytes")?;
        Ok(Self { region, name: None, holder: () })
    }

    /// Borrows elements with any strides. The one whose indices are all zero starts `byte_offset`
    /// into `bytes`.
    ///
    /// # Errors
    ///
    /// If there is not one stride for each axis, or an element is misaligned or outside `bytes`.
    pub fn from_strided_bytes(
        dtype: DType,
        shape: &[usize],
        byte_strides: &[isize],
        byte_offset: usize,
        bytes: &'a [u8],
    ) -> Result<Self> {
        let (op, len, mut strides) = ("from_strided_bytes", bytes.len(), [0; MAX_RANK]);
        let extents = checked(op, dtype, shape)?.0.extents;
        if byte_strides.len() != shape.len() {
            return Err(Error::Rank { op, expected: shape.len(), actual: byte_strides.len() });
        }
        strides[..shape.len()].copy_from_slice(byte_strides);
        let address = bytes.as_ptr().cast_mut().wrapping_add(byte_offset);
        let region = Region { address, dtype, extents, strides, handle: () };
        let span = region.validate(op)?;
        let [start, end] = [span.start, span.end].map(|at| at as i128 + byte_offset as i128);
        if start < 0 || end > len as i128 {
            return Err(Error::Outside { op, shape: extents.into(), start, end, len });
        }
        Ok(Self { region, name: None, holder: () })
    }
}

impl<'a> DynViewMut<'a> {
    /// Borrows packed row-major elements for writing.
    ///
    /// # Errors
    ///
    /// If the rank is above 8, or `bytes` is misaligned or has another length than the tensor.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &'a mut [u8]) -> Result<Self> {
        let region = packed("from_bytes", dtype, shape, bytes.as_mut_ptr(), bytes.len())?;
        region.validate("from_bytes")?;
        Ok(Self { region, name: None, holder: () })
    }
}

impl<A: Access> Dynamic<A> {
    /// The bytes of the elements.
    ///
    /// # Errors
    ///
    /// If they are not packed in row-major order.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        // SAFETY: packed elements have no gap, and each of their bytes is initialised.
        Ok(unsafe { self.bytes("as_bytes")?.as_ref() })
    }

    /// The bytes of the elements, for writing.
    ///
    /// # Errors
    ///
    /// If they are not packed in row-major order.
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]>
    where
        A: Writable,
    {
        // SAFETY: as in `as_bytes`. Nothing else reaches them, and any bytes are an element.
        Ok(unsafe { self.bytes("as_bytes_mut")?.as_mut() })
    }

    fn bytes(&self, op: &'static str) -> Result<NonNull<[u8]>> {
        self.expect_contiguous(op)?;
        // An empty import may have no address.
        let first = NonNull::new(self.region.address).unwrap_or(NonNull::dangling());
        Ok(NonNull::slice_from_raw_parts(first, self.logical_bytes()))
    }
}

/// The region of `len` packed bytes. Its alignment is not checked.
fn packed(
    op: &'static str,
    dtype: DType,
    shape: &[usize],
    address: *mut u8,
    len: usize,
) -> Result<Region<()>> {
    let (packed, needed) = checked(op, dtype, shape)?;
    if needed != len {
        return Err(Error::ByteLength {
            op,
            dtype,
            shape: packed.extents.into(),
            needed,
            actual: len,
        });
    }
    Ok(region(address, dtype, packed, ()))
}

/// Prints the values as NumPy does, with the middle of a large tensor left out.
impl<A: Access> fmt::Display for Dynamic<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the region is in host memory, and borrowed with `self`.
        unsafe { crate::view::format::values(&self.region, f) }
    }
}
