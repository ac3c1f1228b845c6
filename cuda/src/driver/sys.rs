//! The types and constants of `cuda.h` that the calls need.
//!
//! Its enums are plain numbers here, because a newer driver may give a value that no list has.

use std::ffi::c_void;

macro_rules! handles {
    ($($handle:ident = $target:ident;)*) => {$(
        #[repr(C)]
        pub struct $target([u8; 0]);
        pub type $handle = *mut $target;
    )*};
}

handles! {
    CUcontext = OpaqueContext;
    CUevent = OpaqueEvent;
    CUfunction = OpaqueFunction;
    CUgraph = OpaqueGraph;
    CUgraphExec = OpaqueGraphExec;
    CUmemoryPool = OpaquePool;
    CUmodule = OpaqueModule;
    CUstream = OpaqueStream;
}

pub type CUdevice = i32;

/// Declares values of an enum. Where `cust` is built, each is held against its bindings.
macro_rules! constants {
    ($($list:ident { $($name:ident = $value:literal,)* })*) => {$($(
        pub const $name: u32 = $value;
        #[cfg(feature = "cust")]
        const _: () = assert!($name == cust::sys::$list::$name as u32);
    )*)*};
}

constants! {
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_PITCH = 11,
        CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT = 14,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }
    CUjit_option {
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    }
    CUlimit { CU_LIMIT_STACK_SIZE = 0, }
    CUmemAllocationHandleType { CU_MEM_HANDLE_TYPE_NONE = 0, }
    CUmemAllocationType { CU_MEM_ALLOCATION_TYPE_PINNED = 1, }
    CUmemLocationType { CU_MEM_LOCATION_TYPE_DEVICE = 1, }
    CUmemPool_attribute {
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
    }
    CUmemorytype {
        CU_MEMORYTYPE_HOST = 1,
        CU_MEMORYTYPE_UNIFIED = 4,
    }
    CUpointer_attribute {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER = 3,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12,
    }
    CUstreamCaptureMode { CU_STREAM_CAPTURE_MODE_RELAXED = 2, }
}

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProperties {
    pub allocation_type: u32,
    pub handle_types: u32,
    pub location_type: u32,
    pub location: i32,
    pub security_attributes: *mut c_void,
    pub reserved: [u8; 64],
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2D {
    pub source: Copy2DSide,
    pub target: Copy2DSide,
    pub width: usize,
    pub height: usize,
}

/// The fields that `CUDA_MEMCPY2D` has once for each side.
#[repr(C)]
pub struct Copy2DSide {
    pub x: usize,
    pub y: usize,
    pub memory_type: u32,
    pub host: *const c_void,
    pub device: u64,
    pub array: *mut c_void,
    pub pitch: usize,
}

#[cfg(feature = "cust")]
const _: () = {
    use std::mem::offset_of;

    use cust::sys::{CUDA_MEMCPY2D, CUmemPoolProps};
    assert!(size_of::<PoolProperties>() == size_of::<CUmemPoolProps>());
    assert!(offset_of!(PoolProperties, location) == offset_of!(CUmemPoolProps, location.id));
    assert!(size_of::<Copy2D>() == size_of::<CUDA_MEMCPY2D>());
    assert!(offset_of!(Copy2D, source.device) == offset_of!(CUDA_MEMCPY2D, srcDevice));
    assert!(offset_of!(Copy2D, target.pitch) == offset_of!(CUDA_MEMCPY2D, dstPitch));
    assert!(offset_of!(Copy2D, width) == offset_of!(CUDA_MEMCPY2D, WidthInBytes));
};
