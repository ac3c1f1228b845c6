//! Loaded modules and their kernels.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::sys::*;
use super::{Context, DriverError, DriverResult, RawStream, calls};

const INVALID_VALUE: i32 = 1;
const NOT_FOUND: i32 = 500;

calls! {
    fn cuCtxGetLimit(value: *mut usize, limit: u32);
    fn cuCtxSetLimit(limit: u32, value: usize);
    fn cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void,
        count: u32, options: *mut u32, values: *mut *mut c_void,
    );
    fn cuModuleUnload(module: CUmodule);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuFuncGetAttribute(value: *mut i32, attribute: u32, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: u32, value: i32);
    fn cuGetProcAddress(name: *const c_char, address: *mut *mut c_void, version: i32, flags: u64);
    fn cuLaunchKernel(
        function: CUfunction, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        shared: u32, stream: RawStream, parameters: *mut *mut c_void, extra: *mut *mut c_void,
    );
}

/// A loaded module and its context.
pub(crate) struct ModuleHandle {
    raw: CUmodule,
    context: Context,
}

// SAFETY: any number of threads may use a module at once.
unsafe impl Send for ModuleHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for ModuleHandle {}

impl ModuleHandle {
    /// Loads PTX, a cubin or a fatbin. A failure comes with the log of the driver's assembler.
    ///
    /// # Safety
    ///
    /// A cubin or fatbin is well formed: the driver follows its offsets and takes no length.
    pub unsafe fn load(context: &Context, image: &[u8]) -> Result<Self, (DriverError, String)> {
        let _bound = context.bind().map_err(|error| (error, String::new()))?;
        // Binaries must be aligned, and PTX must end in a zero.
        let mut words = vec![0u64; image.len() / 8 + 1];
        let (mut raw, mut log) = (null_mut(), [0u8; 4096]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
        // SAFETY: `words` is longer than the image, which the caller vouches for, a context is
        // current, and the log has the size given.
        let loaded = unsafe {
            words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(image.as_ptr(), image.len());
            let image = words.as_ptr().cast();
            cuModuleLoadDataEx(&mut raw, image, 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        loaded.map_err(|error| (error, log.to_string_lossy().into_owned()))?;
        Ok(Self { raw, context: context.clone() })
    }

    /// The kernel with this symbol, allowed all the shared memory that the device has.
    pub fn function(&self, symbol: &CStr) -> DriverResult<Option<FunctionHandle>> {
        let (_bound, mut raw) = (self.context.bind()?, null_mut());
        // SAFETY: the module is loaded, and the function is written to a local.
        match unsafe { cuModuleGetFunction(&mut raw, self.raw, symbol.as_ptr()) } {
            Err(error) if error.code == NOT_FOUND => return Ok(None),
            other => other?,
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the function is alive, and the value is written to a local.
            unsafe { cuFuncGetAttribute(&mut value, attribute, raw) }.map(|()| value as u32)
        };
        let max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let fixed = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let max_shared =
            self.context.properties().max_shared_per_block_opt_in.saturating_sub(fixed);
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is alive.
        unsafe { cuFuncSetAttribute(raw, limit, max_shared as i32) }?;
        Ok(Some(FunctionHandle { raw, max_threads, max_shared }))
    }

    /// Gives one of this module's kernels `bytes` of stack beyond its own frame. The driver cannot
    /// tell what a call through a pointer needs. The limit is the context's, and only grows.
    ///
    /// # Safety
    ///
    /// The function is of this module.
    pub unsafe fn reserve_stack(&self, function: &FunctionHandle, bytes: usize) -> DriverResult {
        static GROWING: Mutex<()> = Mutex::new(());
        let (_alone, _bound) = (GROWING.lock(), self.context.bind()?);
        let (mut frame, mut limit) = (0, 0);
        // SAFETY: the function is alive, a context is current, and the values are written to locals.
        unsafe {
            cuFuncGetAttribute(&mut frame, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function.raw)?;
            cuCtxGetLimit(&mut limit, CU_LIMIT_STACK_SIZE)?;
            let needed = frame as usize + bytes;
            if limit < needed { cuCtxSetLimit(CU_LIMIT_STACK_SIZE, needed) } else { Ok(()) }
        }
    }

    /// The size of each parameter of one of this module's kernels, or `None` if the driver is
    /// older than CUDA 12.4.
    ///
    /// # Safety
    ///
    /// The function is from this module.
    pub unsafe fn parameter_sizes(
        &self,
        function: FunctionHandle,
    ) -> DriverResult<Option<Vec<usize>>> {
        type Query = unsafe extern "system" fn(CUfunction, usize, *mut usize, *mut usize) -> i32;
        let (_bound, mut address) = (self.context.bind()?, null_mut());
        // SAFETY: the address is written to a local.
        let found =
            unsafe { cuGetProcAddress(c"cuFuncGetParamInfo".as_ptr(), &mut address, 12040, 0) };
        if found.is_err() || address.is_null() {
            return Ok(None);
        }
        // SAFETY: this is the function's type in version 12.4.
        let query = unsafe { std::mem::transmute::<*mut c_void, Query>(address) };
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is alive, and an index past the end is an error.
            match unsafe { query(function.raw, sizes.len(), &mut offset, &mut size) } {
                0 => sizes.push(size),
                INVALID_VALUE => return Ok(Some(sizes)),
                code => return Err(DriverError { call: "cuFuncGetParamInfo", code }),
            }
        }
    }
}

impl Drop for ModuleHandle {
    fn drop(&mut self) {
        // Queued launches do not hold their module.
        let _ = self.context.drain();
        let _bound = self.context.bind();
        // SAFETY: the module is ours. Its kernels have ended, and an unload waits for them too.
        let _ = unsafe { cuModuleUnload(self.raw) };
    }
}

/// A kernel. It is valid as long as its module is loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FunctionHandle {
    raw: CUfunction,
    /// The most threads in a block, given its registers and launch bounds.
    pub max_threads: u32,
    /// The most dynamic shared memory, given its static shared memory.
    pub max_shared: u32,
}

// SAFETY: any number of threads may launch a function at once.
unsafe impl Send for FunctionHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for FunctionHandle {}

impl FunctionHandle {
    /// The `CUfunction`.
    #[inline]
    pub fn as_raw(&self) -> *mut c_void {
        self.raw.cast()
    }

    /// Queues the kernel. The driver copies the parameters before this returns.
    ///
    /// # Safety
    ///
    /// The module is loaded, its context is current, and the stream is alive. `parameters` points
    /// to one value for each of the kernel's, and the kernel is sound with them on this grid.
    #[inline]
    pub unsafe fn launch_raw(
        &self,
        stream: RawStream,
        [grid_x, grid_y, grid_z]: [u32; 3],
        [x, y, z]: [u32; 3],
        shared: u32,
        parameters: &[*const c_void],
    ) -> DriverResult {
        let (raw, list) = (self.raw, parameters.as_ptr().cast_mut().cast());
        // SAFETY: the caller's promise. The driver only reads the list.
        unsafe {
            cuLaunchKernel(raw, grid_x, grid_y, grid_z, x, y, z, shared, stream, list, null_mut())
        }
    }
}
