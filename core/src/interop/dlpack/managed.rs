//! Ownership of one DLPack struct, and the checks on what it says.

use core::ffi::c_void;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;
use std::format;

use super::abi::{self, Legacy, Versioned};
use super::claim::Claim;
use crate::layout::{Geometry, Region};
use crate::{Error, Extents, MAX_RANK, Result};

/// Owns a `DLManagedTensorVersioned` or a legacy `DLManagedTensor`, and calls its deleter on drop.
#[derive(Debug)]
pub struct Managed(Pointer);

#[derive(Clone, Copy, Debug)]
enum Pointer {
    Versioned(NonNull<Versioned>),
    Legacy(NonNull<Legacy>),
}

// SAFETY: the constructors require a deleter that any thread may call.
unsafe impl Send for Managed {}
// SAFETY: the struct is only read.
unsafe impl Sync for Managed {}

impl Managed {
    /// Takes over a `DLManagedTensorVersioned`.
    ///
    /// # Errors
    ///
    /// If its major version is not 1. Its deleter has then been called.
    ///
    /// # Safety
    ///
    /// The struct is the caller's to give away. It, its shape and strides, and the memory that it
    /// describes stay valid and in place until its deleter is called, which any thread may do.
    pub unsafe fn from_versioned(raw: NonNull<c_void>) -> Result<Self> {
        let managed = Self(Pointer::Versioned(raw.cast()));
        // SAFETY: every version starts with its number.
        let [major, minor] = unsafe { raw.cast::<[u32; 2]>().read() };
        if major != abi::VERSION[0] {
            let (expected, actual) = ("DLPack 1.x".into(), format!("{major}.{minor}"));
            return Err(Error::Unexpected { op: "Managed::from_versioned", expected, actual });
        }
        Ok(managed)
    }

    /// Takes over a `DLManagedTensor`.
    ///
    /// # Safety
    ///
    /// As for [`from_versioned`](Self::from_versioned).
    pub unsafe fn from_legacy(raw: NonNull<c_void>) -> Self {
        Self(Pointer::Legacy(raw.cast()))
    }

    /// Gives the struct away. Whoever gets it calls its deleter, once.
    #[must_use]
    pub fn into_raw(self) -> NonNull<c_void> {
        match ManuallyDrop::new(self).0 {
            Pointer::Versioned(raw) => raw.cast(),
            Pointer::Legacy(raw) => raw.cast(),
        }
    }

    /// Whether the struct is a `DLManagedTensor`, which has no version and no flags.
    pub fn is_legacy(&self) -> bool {
        matches!(self.0, Pointer::Legacy(_))
    }

    /// Whether the producer forbids writing.
    pub fn is_read_only(&self) -> bool {
        // SAFETY: the struct is valid, and of version 1.
        matches!(self.0, Pointer::Versioned(raw) if unsafe { raw.as_ref() }.flags & abi::READ_ONLY != 0)
    }

    /// The `DLDeviceType` and the device's number.
    pub fn device(&self) -> (i32, i32) {
        (self.tensor().device_type, self.tensor().device_id)
    }

    fn tensor(&self) -> &abi::Tensor {
        // SAFETY: the struct is valid, and if it has a version, that is 1.
        unsafe {
            match self.0 {
                Pointer::Versioned(raw) => &raw.as_ref().tensor,
                Pointer::Legacy(raw) => &raw.as_ref().tensor,
            }
        }
    }

    /// Checks that the tensor can be a view on one of `devices`, and holds it against the other
    /// imports. The second value keeps it alive.
    #[doc(hidden)]
    pub fn claim(
        self,
        op: &'static str,
        devices: &[i32],
        writable: bool,
    ) -> Result<(Region<()>, impl Send + Sync + 'static + use<>)> {
        let kind = self.device().0;
        if !devices.contains(&kind) {
            let expected = format!("{} memory", abi::device_name(devices[0]));
            let actual = format!("{} memory (device type {kind})", abi::device_name(kind));
            return Err(Error::Unexpected { op, expected, actual });
        }
        let region = self.region(op)?;
        let span = region.check_view(op, false)?;
        if writable && self.is_read_only() {
            return Err(Error::ReadOnly { op, reason: "its producer flagged it so" });
        }
        if writable && region.may_overlap() {
            return Err(Error::ReadOnly { op, reason: "its indices may overlap" });
        }
        let at = |offset| region.address.addr().saturating_add_signed(offset);
        // The claim is dropped first: once the deleter has run, the addresses may be reused.
        Ok((region, (Claim::new(op, at(span.start)..at(span.end), writable)?, self)))
    }

    fn region(&self, op: &'static str) -> Result<Region<()>> {
        let abi::Tensor { data, ndim, code, bits, lanes, shape, strides, byte_offset, .. } =
            *self.tensor();
        let invalid = |reason| Error::Format { op, reason };
        let known =
            abi::codes().find(|it| (it.1, it.0.size() * 8, 1) == (code, bits.into(), lanes));
        let (dtype, _) = known.ok_or_else(|| {
            invalid(format!("no element type has type code {code}, {bits} bits and {lanes} lanes"))
        })?;
        let rank = usize::try_from(ndim).map_err(|_| invalid(format!("the rank is {ndim}")))?;
        if rank > MAX_RANK {
            return Err(Error::TooManyAxes { op, rank });
        }
        let numbers = |first: *const i64| match rank {
            0 => Some(&[][..]),
            // SAFETY: an array of the struct that is not null has a number for each axis.
            _ => (!first.is_null()).then(|| unsafe { core::slice::from_raw_parts(first, rank) }),
        };
        let shape = numbers(shape).ok_or_else(|| invalid("the shape is null".into()))?;
        if shape.iter().any(|&extent| usize::try_from(extent).is_err()) {
            return Err(invalid(format!("the shape {shape:?} has an impossible extent")));
        }
        let (extents, size) = (Extents::from_fn(rank, |axis| shape[axis] as usize), dtype.size());
        let overflow = || Error::Overflow { op, shape: extents.into(), element_size: size };

        let mut geometry = Geometry::row_major(extents, size as isize);
        for (axis, &stride) in numbers(strides).unwrap_or_default().iter().enumerate() {
            // Producers put anything into a stride that is never taken.
            if extents[axis] > 1 && !geometry.is_empty() {
                // Some releases of CuPy divide a negative byte stride as an unsigned number. Such a
                // product is no possible stride, and modulo 2^64 it is the one that was meant.
                let bytes = i128::from(stride) * size as i128;
                let bytes = u64::try_from(bytes).map_or(bytes, |bits| i128::from(bits as i64));
                geometry.strides[axis] = bytes.try_into().map_err(|_| overflow())?;
            }
        }
        let address = match usize::try_from(byte_offset) {
            _ if geometry.is_empty() => core::ptr::without_provenance_mut(dtype.align()),
            _ if data.is_null() => return Err(Error::Null { op, shape: extents.into() }),
            Ok(offset) if data.addr().checked_add(offset).is_some() => {
                data.cast::<u8>().wrapping_add(offset)
            }
            _ => return Err(invalid(format!("the byte offset {byte_offset} overflows"))),
        };
        Ok(Region { address, dtype, extents, strides: geometry.strides, handle: () })
    }
}

impl Drop for Managed {
    fn drop(&mut self) {
        // SAFETY: the struct is ours, and every version has its deleter in the same place.
        unsafe {
            match self.0 {
                Pointer::Versioned(raw) => (*raw.as_ptr()).deleter.map(|it| it(raw.as_ptr())),
                Pointer::Legacy(raw) => (*raw.as_ptr()).deleter.map(|it| it(raw.as_ptr())),
            }
        };
    }
}
