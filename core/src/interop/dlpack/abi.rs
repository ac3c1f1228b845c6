//! The structs and numbers of `dlpack.h`.

use core::ffi::c_void;

use crate::DType;
use crate::element::ScalarType;
use crate::interop::elements::{COMPLEX64, COMPLEX128};

/// An export uses nothing that came after 1.0.
pub const VERSION: [u32; 2] = [1, 0];
pub const READ_ONLY: u64 = 1;

pub const CPU: i32 = 1;
pub const CUDA_HOST: i32 = 3;

pub fn device_name(kind: i32) -> &'static str {
    match kind {
        CPU => "host",
        2 => "CUDA device",
        CUDA_HOST => "pinned",
        13 => "CUDA managed",
        _ => "unsupported",
    }
}

/// Each element type's `DLDataTypeCode`. Its bits follow from its size.
pub fn codes() -> impl Iterator<Item = (DType, u8)> {
    let scalars = ScalarType::all().map(|scalar| (scalar.dtype, scalar.dlpack));
    scalars.chain([(COMPLEX64, 5), (COMPLEX128, 5)])
}

/// `DLTensor`, with its two inner structs spelled out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensorVersioned`. Every major version keeps the fields up to `flags`.
#[repr(C)]
pub struct Versioned {
    pub version: [u32; 2],
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: Tensor,
}

/// `DLManagedTensor`.
#[repr(C)]
pub struct Legacy {
    pub tensor: Tensor,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Versioned>() == 80 && size_of::<Legacy>() == 64);
