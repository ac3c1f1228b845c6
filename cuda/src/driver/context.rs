//! Devices and their primary contexts.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use super::sys::*;
use super::{DriverResult, Relaxed, calls};

calls! {
    fn cuInit(flags: u32);
    fn cuDriverGetVersion(version: *mut i32);
    fn cuDeviceGetCount(count: *mut i32);
    fn cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: CUdevice);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: i32);
    fn cuDeviceGetName(name: *mut c_char, len: i32, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);
    fn cuCtxSynchronize();
}

/// Starts the driver and counts its devices.
pub(crate) fn device_count() -> DriverResult<u32> {
    let mut count = 0;
    // SAFETY: the flags must be zero, and the count is written to a local.
    unsafe {
        cuInit(0)?;
        cuDeviceGetCount(&mut count)?;
    }
    Ok(count as u32)
}

/// The newest CUDA that the driver supports, as `1000 * major + 10 * minor`.
pub(crate) fn version() -> DriverResult<u32> {
    let mut version = 0;
    // SAFETY: the version is written to a local.
    unsafe { cuDriverGetVersion(&mut version) }?;
    Ok(version as u32)
}

/// What a device is and can do.
#[derive(Clone, Debug)]
pub(crate) struct Properties {
    pub name: String,
    pub total_memory: usize,
    pub compute_capability: (u32, u32),
    pub multiprocessors: u32,
    /// The limit for a kernel that asks for all there is.
    pub max_shared_per_block_opt_in: u32,
    /// The largest pitch of a 2D copy.
    pub max_pitch: usize,
    pub pitch_alignment: usize,
    pub unified_addressing: bool,
    pub memory_pools: bool,
}

impl Properties {
    fn of(device: CUdevice) -> DriverResult<Self> {
        let (mut name, mut total_memory) = ([0u8; 256], 0);
        // SAFETY: both are written to locals, and the name has the length given.
        unsafe {
            cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device)?;
            cuDeviceTotalMem_v2(&mut total_memory, device)?;
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the value is written to a local.
            unsafe { cuDeviceGetAttribute(&mut value, attribute, device) }?;
            Ok(value as u32)
        };
        Ok(Self {
            compute_capability: (
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_shared_per_block_opt_in: get(
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            max_pitch: get(CU_DEVICE_ATTRIBUTE_MAX_PITCH)? as usize,
            pitch_alignment: get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)? as usize,
            unified_addressing: get(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? != 0,
            memory_pools: get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            total_memory,
        })
    }
}

/// A hold on a device's primary context. Whatever owns a driver object keeps one.
#[derive(Clone)]
pub(crate) struct Context(Arc<Primary>);

struct Primary {
    raw: CUcontext,
    device: CUdevice,
    ordinal: u32,
    properties: Properties,
    /// Read by captures and written by waits for the whole device, which would break them.
    captures: RwLock<()>,
}

// SAFETY: any number of threads may use a context at once.
unsafe impl Send for Primary {}
// SAFETY: as for `Send`.
unsafe impl Sync for Primary {}

impl Context {
    /// Retains the context of a device that [`device_count`] has counted.
    pub fn retain(ordinal: u32) -> DriverResult<Self> {
        let mut device = 0;
        // SAFETY: the device is written to a local.
        unsafe { cuDeviceGet(&mut device, ordinal as i32) }?;
        let properties = Properties::of(device)?;
        let mut raw = null_mut();
        // SAFETY: the context is written to a local.
        unsafe { cuDevicePrimaryCtxRetain(&mut raw, device) }?;
        Ok(Self(Arc::new(Primary { raw, device, ordinal, properties, captures: RwLock::new(()) })))
    }

    #[inline]
    pub fn ordinal(&self) -> u32 {
        self.0.ordinal
    }

    #[inline]
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    #[inline]
    pub fn raw(&self) -> CUcontext {
        self.0.raw
    }

    /// Makes this the thread's context, in [`Relaxed`] mode, until the guard is dropped.
    #[inline]
    pub fn bind(&self) -> DriverResult<Bound<'_>> {
        let mut bound = self.bind_to_queue()?;
        bound.relaxed = Some(Relaxed::enter());
        Ok(bound)
    }

    /// A cheaper [`Self::bind`] for calls that only queue work, which no capture minds.
    #[inline]
    pub fn bind_to_queue(&self) -> DriverResult<Bound<'_>> {
        let mut current = null_mut();
        // SAFETY: the context is written to a local.
        unsafe { cuCtxGetCurrent(&mut current) }?;
        let pushed = current != self.0.raw;
        if pushed {
            // SAFETY: the context is retained for as long as the guard borrows it.
            unsafe { cuCtxPushCurrent_v2(self.0.raw) }?;
        }
        Ok(Bound { pushed, relaxed: None, context: PhantomData })
    }

    /// Holds [`Self::synchronize`] off. A capture keeps this from its beginning to its end.
    pub fn capturing(&self) -> RwLockReadGuard<'_, ()> {
        self.0.captures.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for other threads' captures, and then for all work on the device. It ends a capture by
    /// another library, so only users ask for it: tenspan's own waits are [`Self::drain`].
    pub fn synchronize(&self) -> DriverResult {
        let _alone = self.0.captures.write();
        let _bound = self.bind()?;
        // SAFETY: a context is current.
        unsafe { cuCtxSynchronize() }
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: this undoes the one retain of `Context::retain`.
        let _ = unsafe { cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// Gives the thread its earlier context back on drop.
#[must_use]
pub(crate) struct Bound<'a> {
    pushed: bool,
    relaxed: Option<Relaxed>,
    // The pointer keeps the guard on its thread.
    context: PhantomData<(&'a Context, *const ())>,
}

impl Drop for Bound<'_> {
    #[inline]
    fn drop(&mut self) {
        self.relaxed = None;
        if self.pushed {
            // SAFETY: this pops what `bind` pushed on this thread, into a local.
            let _ = unsafe { cuCtxPopCurrent_v2(&mut null_mut()) };
        }
    }
}
