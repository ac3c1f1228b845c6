//! Allocation, fills and copies. With unified addressing, one pointer type serves every memory.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use super::sys::*;
use super::{Context, DriverError, DriverResult, RawStream, StreamHandle, calls};

const HOST_PORTABLE: u32 = 1;
const HOST_DEVICE_MAP: u32 = 2;
const NO_ADDRESS: DriverError = DriverError { call: "allocate", code: DriverError::OUT_OF_MEMORY };

calls! {
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuPointerGetAttributes(
        count: u32, keys: *mut u32, values: *mut *mut c_void,
        address: *const u8,
    );
    fn cuMemAlloc_v2(address: *mut *mut u8, bytes: usize);
    fn cuMemFree_v2(address: *mut u8);
    fn cuMemHostAlloc(address: *mut *mut u8, bytes: usize, flags: u32);
    fn cuMemFreeHost(address: *mut u8);
    fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const PoolProperties);
    fn cuMemPoolDestroy(pool: CUmemoryPool);
    fn cuMemPoolSetAttribute(pool: CUmemoryPool, key: u32, value: *mut u64);
    fn cuMemPoolGetAttribute(pool: CUmemoryPool, key: u32, value: *mut u64);
    fn cuMemPoolTrimTo(pool: CUmemoryPool, keep: usize);
    fn cuMemAllocFromPoolAsync(
        address: *mut *mut u8, bytes: usize, pool: CUmemoryPool, stream: RawStream,
    );
    fn cuMemFreeAsync(address: *mut u8, stream: RawStream);
    fn cuMemsetD8Async(address: *mut u8, value: u8, bytes: usize, stream: RawStream);
    fn cuMemcpyAsync(target: *mut u8, source: *const u8, bytes: usize, stream: RawStream);
    fn cuMemcpyPeerAsync(
        target: *mut u8, to: CUcontext, source: *const u8, from: CUcontext,
        bytes: usize, stream: RawStream,
    );
    fn cuMemcpy2DAsync_v2(copy: *const Copy2D, stream: RawStream);
}

#[inline]
fn allocated(
    context: &Context,
    call: impl FnOnce(*mut *mut u8) -> DriverResult,
) -> DriverResult<NonNull<u8>> {
    let (_bound, mut address) = (context.bind()?, null_mut());
    call(&mut address)?;
    NonNull::new(address).ok_or(NO_ADDRESS)
}

/// The device's free bytes.
pub(crate) fn available(context: &Context) -> DriverResult<usize> {
    let (_bound, mut free) = (context.bind()?, 0);
    // SAFETY: a context is current, and both sizes are written to locals.
    unsafe { cuMemGetInfo_v2(&mut free, &mut 0) }?;
    Ok(free)
}

/// What the driver knows about an address. It is all zero for ordinary host memory.
#[derive(Debug, Default)]
pub(crate) struct Provenance {
    memory_type: u32,
    pub ordinal: u32,
    /// Where kernels find the byte.
    pub device_address: usize,
    /// The allocation, or the reservation that holds it.
    pub start: usize,
    pub bytes: usize,
}

impl Provenance {
    pub fn of(context: &Context, address: *const u8) -> DriverResult<Self> {
        let (_bound, mut this) = (context.bind()?, Self::default());
        let mut keys = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut values = [
            (&raw mut this.memory_type).cast(),
            (&raw mut this.ordinal).cast(),
            (&raw mut this.device_address).cast(),
            (&raw mut this.start).cast(),
            (&raw mut this.bytes).cast(),
        ];
        // SAFETY: each value has the size of its attribute, and the driver takes any address.
        unsafe { cuPointerGetAttributes(5, keys.as_mut_ptr(), values.as_mut_ptr(), address) }?;
        Ok(this)
    }

    pub fn is_pageable(&self) -> bool {
        self.memory_type == 0
    }

    pub fn is_page_locked(&self) -> bool {
        self.memory_type == CU_MEMORYTYPE_HOST
    }
}

pub(crate) fn allocate_device(context: &Context, bytes: usize) -> DriverResult<NonNull<u8>> {
    // SAFETY: `allocated` binds the context and gives a place for the address.
    allocated(context, |address| unsafe { cuMemAlloc_v2(address, bytes) })
}

/// # Safety
///
/// The block is from [`allocate_device`], and nothing uses it any more.
pub(crate) unsafe fn free_device(context: &Context, block: NonNull<u8>) -> DriverResult {
    let _bound = context.bind()?;
    // SAFETY: the caller gives the block up.
    unsafe { cuMemFree_v2(block.as_ptr()) }
}

/// Page-locked memory that has the same address on the host and on every device.
pub(crate) fn allocate_locked(context: &Context, bytes: usize) -> DriverResult<NonNull<u8>> {
    let flags = HOST_PORTABLE | HOST_DEVICE_MAP;
    // SAFETY: `allocated` binds the context and gives a place for the address.
    allocated(context, |address| unsafe { cuMemHostAlloc(address, bytes, flags) })
}

/// # Safety
///
/// The block is from [`allocate_locked`], and nothing uses it any more.
pub(crate) unsafe fn free_locked(context: &Context, block: NonNull<u8>) -> DriverResult {
    let _bound = context.bind()?;
    // SAFETY: the caller gives the block up.
    unsafe { cuMemFreeHost(block.as_ptr()) }
}

impl Context {
    /// Waits for all work on the device, and leaves every capture unharmed.
    ///
    /// No call tells whether another library is capturing, and each documented wait for the whole
    /// device ends such a capture. But the driver cannot know which kernels use a block, so a free
    /// waits for them all. The GPU tests hold the driver to both points.
    pub fn drain(&self) -> DriverResult {
        // SAFETY: each block is new, and nothing has used it.
        unsafe {
            match allocate_device(self, 1) {
                Ok(block) => free_device(self, block),
                // This works on a full GPU too.
                Err(_) => free_locked(self, allocate_locked(self, 1)?),
            }
        }
    }
}

/// A stream-ordered pool of our own, which keeps what is freed until it is trimmed.
pub(crate) struct PoolHandle {
    raw: CUmemoryPool,
    context: Context,
}

// SAFETY: any number of threads may use a pool at once.
unsafe impl Send for PoolHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for PoolHandle {}

impl PoolHandle {
    pub fn new(context: &Context) -> DriverResult<Self> {
        let properties = PoolProperties {
            allocation_type: CU_MEM_ALLOCATION_TYPE_PINNED,
            handle_types: CU_MEM_HANDLE_TYPE_NONE,
            location_type: CU_MEM_LOCATION_TYPE_DEVICE,
            location: context.ordinal() as i32,
            security_attributes: null_mut(),
            reserved: [0; 64],
        };
        let (_bound, mut raw) = (context.bind()?, null_mut());
        // SAFETY: the properties are complete, and the pool is written to a local.
        unsafe { cuMemPoolCreate(&mut raw, &properties) }?;
        let (pool, mut threshold) = (Self { raw, context: context.clone() }, u64::MAX);
        let key = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the pool is alive, and this attribute is a `u64`.
        unsafe { cuMemPoolSetAttribute(raw, key, &mut threshold) }?;
        Ok(pool)
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    #[inline]
    pub fn allocate(&self, bytes: usize, stream: &StreamHandle) -> DriverResult<NonNull<u8>> {
        let (_bound, mut address) = (stream.bind_for_pool()?, null_mut());
        // SAFETY: the pool and the stream are alive, and the address is written to a local.
        unsafe { cuMemAllocFromPoolAsync(&mut address, bytes, self.raw, stream.raw()) }?;
        NonNull::new(address).ok_or(NO_ADDRESS)
    }

    /// # Safety
    ///
    /// The block is from this pool, and all its uses come before the end of `stream`.
    #[inline]
    pub unsafe fn free(&self, block: NonNull<u8>, stream: &StreamHandle) -> DriverResult {
        let _bound = stream.bind_for_pool()?;
        // SAFETY: the caller gives the block up, in the stream's order.
        unsafe { cuMemFreeAsync(block.as_ptr(), stream.raw()) }
    }

    pub fn reserved(&self) -> DriverResult<usize> {
        let (_bound, mut bytes) = (self.context.bind()?, 0);
        let key = CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
        // SAFETY: the pool is alive, and this attribute is a `u64`.
        unsafe { cuMemPoolGetAttribute(self.raw, key, &mut bytes) }?;
        Ok(bytes as usize)
    }

    /// Releases the memory whose frees the host has seen finish.
    pub fn trim(&self) -> DriverResult {
        let _bound = self.context.bind()?;
        // SAFETY: the pool is alive, and the driver keeps what is in use.
        unsafe { cuMemPoolTrimTo(self.raw, 0) }
    }
}

impl Drop for PoolHandle {
    fn drop(&mut self) {
        let _bound = self.context.bind();
        // SAFETY: the pool is not used again. The driver keeps it until pending frees are done.
        let _ = unsafe { cuMemPoolDestroy(self.raw) };
    }
}

/// Queues a fill with zeros.
///
/// # Safety
///
/// The stream is alive and its context is current. The bytes are the stream's to write.
#[inline]
pub(crate) unsafe fn zero(target: *mut u8, bytes: usize, stream: RawStream) -> DriverResult {
    // SAFETY: the caller's promise.
    unsafe { cuMemsetD8Async(target, 0, bytes, stream) }
}

/// Queues a copy between any two memories.
///
/// # Safety
///
/// The stream is alive and its context is current. Until the copy is done, the target is the
/// stream's to write and the source its to read. They do not overlap.
#[inline]
pub(crate) unsafe fn copy(
    target: *mut u8,
    source: *const u8,
    bytes: usize,
    stream: RawStream,
) -> DriverResult {
    // SAFETY: the caller's promise.
    unsafe { cuMemcpyAsync(target, source, bytes, stream) }
}

/// Queues a copy between two devices. Unlike [`copy`], it needs no peer access to a pool.
///
/// # Safety
///
/// As for [`copy`]. Each address is device memory of the context beside it.
pub(crate) unsafe fn copy_between(
    target: (*mut u8, &Context),
    source: (*const u8, &Context),
    bytes: usize,
    stream: RawStream,
) -> DriverResult {
    // SAFETY: the caller's promise.
    unsafe { cuMemcpyPeerAsync(target.0, target.1.raw(), source.0, source.1.raw(), bytes, stream) }
}

/// Queues a copy of `rows` rows of `width` bytes. Each side is an address and a pitch.
///
/// # Safety
///
/// As for [`copy`], for each row.
pub(crate) unsafe fn copy_rows(
    target: (*mut u8, usize),
    source: (*const u8, usize),
    width: usize,
    rows: usize,
    stream: RawStream,
) -> DriverResult {
    let side = |address: *const u8, pitch| Copy2DSide {
        x: 0,
        y: 0,
        memory_type: CU_MEMORYTYPE_UNIFIED,
        host: std::ptr::null(),
        device: address.expose_provenance() as u64,
        array: null_mut(),
        pitch,
    };
    let (source, target) = (side(source.0, source.1), side(target.0, target.1));
    let copy = Copy2D { source, target, width, height: rows };
    // SAFETY: the description is complete, and the caller vouches for the memory.
    unsafe { cuMemcpy2DAsync_v2(&copy, stream) }
}
