//! The driver's functions. All work is done when its call returns, so streams have nothing to order.

use std::ffi::{CStr, c_char};
use std::slice;

use super::runner::Launch;
use super::{EMULATOR, Emulator, Kernel, compiler};
use crate::driver::sys::*;
use crate::driver::{DriverError, DriverResult};

const NOT_SUPPORTED: i32 = 801;

/// The functions that have nothing to do here. The handles that they make stay null.
const IDLE: [&str; 22] = [
    "cuCtxGetCurrent",
    "cuCtxPopCurrent_v2",
    "cuCtxPushCurrent_v2",
    "cuCtxSynchronize",
    "cuDeviceGetName",
    "cuDevicePrimaryCtxRelease_v2",
    "cuDevicePrimaryCtxRetain",
    "cuEventCreate",
    "cuEventDestroy_v2",
    "cuEventRecord",
    "cuFuncSetAttribute",
    "cuInit",
    "cuMemPoolCreate",
    "cuMemPoolDestroy",
    "cuMemPoolSetAttribute",
    "cuModuleUnload",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuStreamQuery",
    "cuStreamSynchronize",
    "cuStreamWaitEvent",
    "cuThreadExchangeStreamCaptureMode",
];

/// The result of a driver's function, if the thread is in an emulation's scope.
///
/// # Safety
///
/// The arguments, as numbers, keep the driver's rules for that function.
pub(crate) unsafe fn answer(call: &'static str, arguments: &[usize]) -> Option<DriverResult> {
    let answered = EMULATOR.try_with(|emulator| {
        // SAFETY: the caller's promise.
        Some(unsafe { emulator.borrow_mut().as_mut()?.call(call, arguments) })
    });
    Some(answered.ok()??.ok_or(DriverError { call, code: NOT_SUPPORTED }))
}

/// # Safety
///
/// The address is a place for a `T`.
unsafe fn put<T>(address: usize, value: T) {
    // SAFETY: the caller's promise.
    unsafe { (address as *mut T).write(value) }
}

impl Emulator {
    /// `None` for what is not emulated.
    ///
    /// # Safety
    ///
    /// As for [`answer`].
    unsafe fn call(&mut self, call: &str, arguments: &[usize]) -> Option<()> {
        // SAFETY: each arm uses the arguments as the driver's function of that name does.
        unsafe {
            match (call, arguments) {
                ("cuDeviceGetCount", &[to]) => put(to, i32::MAX),
                ("cuDeviceGet", &[to, ordinal]) => put(to, ordinal as i32),
                ("cuDeviceTotalMem_v2", &[to, _]) => put(to, 1usize << 33),
                ("cuDeviceGetAttribute", &[to, key, device]) => {
                    put(to, self.attribute(key as u32, device as u32)?);
                }
                ("cuMemAlloc_v2" | "cuMemAllocFromPoolAsync", &[to, bytes, ..]) => {
                    put(to, self.runner.allocate(bytes)?);
                }
                ("cuMemFree_v2" | "cuMemFreeAsync", &[address, ..]) => self.runner.free(address),
                ("cuMemsetD8Async", &[to, value, bytes, _]) => {
                    self.runner.write(to, &vec![value as u8; bytes]);
                }
                ("cuMemcpyAsync", &[to, from, bytes, _]) => self.copy(to, from, bytes),
                ("cuMemcpy2DAsync_v2", &[copy, _]) => {
                    let Copy2D { source, target, width, height } = &*(copy as *const Copy2D);
                    for row in 0..*height {
                        let start = |side: &Copy2DSide| side.device as usize + row * side.pitch;
                        self.copy(start(target), start(source), *width);
                    }
                }
                ("cuModuleLoadDataEx", &[to, image, ..]) => put(to, *(image as *const usize)),
                ("cuModuleGetFunction", &[to, module, symbol]) => {
                    let symbol = CStr::from_ptr(symbol as *const c_char).to_string_lossy().into();
                    self.admits(module);
                    put(to, self.kernels.len());
                    self.kernels.push(Kernel { module, symbol, entry: None });
                }
                // The runner holds each launch to the kernel's true limits.
                ("cuFuncGetAttribute", &[to, key, _]) => {
                    let is_threads = key as u32 == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
                    put(to, if is_threads { 1024 } else { 0 });
                }
                ("cuLaunchKernel", &[kernel, gx, gy, gz, x, y, z, shared, _, parameters, _]) => {
                    self.launch(kernel, [gx, gy, gz], [x, y, z], shared, parameters as _)?;
                }
                _ => IDLE.contains(&call).then_some(())?,
            }
        }
        Some(())
    }

    fn attribute(&self, key: u32, ordinal: u32) -> Option<u32> {
        let model = self.model(ordinal);
        Some(match key {
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => model.arch.0 / 10,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => model.arch.0 % 10,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => model.multiprocessors,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => model.shared,
            CU_DEVICE_ATTRIBUTE_MAX_PITCH => i32::MAX as u32,
            CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT => 512,
            CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED => {
                1
            }
            _ => return None,
        })
    }

    /// # Safety
    ///
    /// An address that is not the runner's has so many bytes, to write at `to` and to read at `from`.
    unsafe fn copy(&mut self, to: usize, from: usize, size: usize) {
        let bytes = match self.runner.holds(from) {
            true => self.runner.read(from, size),
            // SAFETY: the caller's promise.
            false => unsafe { slice::from_raw_parts(from as *const u8, size) }.to_vec(),
        };
        match self.runner.holds(to) {
            true => self.runner.write(to, &bytes),
            // SAFETY: the caller's promise.
            false => unsafe { (to as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), size) },
        }
    }

    /// `None` if the screen holds the launch back.
    ///
    /// # Safety
    ///
    /// `parameters` lists the address of a value for each of the kernel's.
    unsafe fn launch(
        &mut self,
        kernel: usize,
        blocks: [usize; 3],
        threads: [usize; 3],
        shared: usize,
        parameters: *const *const u8,
    ) -> Option<()> {
        if !self.admits(self.kernels[kernel].module) {
            self.has_held_back = true;
            return None;
        }
        let Kernel { module, symbol, entry } = &mut self.kernels[kernel];
        let (source, model) = &self.modules[*module];
        let entry = entry.get_or_insert_with(|| {
            self.runner.load(&compiler::kernel(source, symbol, model.arch, self.planted))
        });
        // SAFETY: the caller's promise, and the compiler gave the sizes.
        let value = |(at, &size)| unsafe { slice::from_raw_parts(*parameters.add(at), size) };
        let parameters = entry.sizes.iter().enumerate().map(value).collect();
        let (seed, most_shared) = (self.seed, model.shared as usize);
        let launch = Launch { blocks, threads, shared, most_shared, seed, parameters };
        if let Err(report) = self.runner.run(entry, &launch) {
            let grid = format!("{blocks:?} blocks of {threads:?} threads, {shared} shared bytes");
            panic!("{report}\n{grid}, on {model:?}, of\n{}", source.code());
        }
        Some(())
    }
}
