//! Modules, loaded once for each GPU.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};

use tenspan::Result;

use super::disk::DiskCache;
use super::key::Key;
use super::nvrtc::{Arch, Binary, Nvrtc};
use super::{Function, KernelError, Source};
use crate::driver::ModuleHandle;
use crate::error::During;
use crate::storage::Gpu;
use crate::stream::lock;

/// Compiled code on a GPU. It stays loaded, and its functions valid, as long as any handle to that
/// GPU lives, so queued launches and graphs need not hold it.
pub(crate) struct Module {
    handle: ModuleHandle,
    symbols: Vec<CString>,
}

/// A GPU's modules. Each has a lock of its own, so that different ones compile side by side.
#[derive(Default)]
struct Modules(Mutex<HashMap<Key, Arc<Mutex<Option<Arc<Module>>>>>>);

impl Arch {
    pub fn of(gpu: &Gpu) -> Self {
        let (major, minor) = gpu.compute_capability();
        Self(10 * major + minor)
    }
}

impl Module {
    /// Finds `source` in memory or on disk, or else compiles it. `names` are C++ expressions, such
    /// as `copy<float, 4>`, to instantiate; an `extern "C"` kernel needs none.
    pub fn build(gpu: &Gpu, source: &Source, names: &[String]) -> Result<Arc<Self>> {
        let (nvrtc, arch) = (Nvrtc::get()?, Arch::of(gpu));
        let compile = || nvrtc.compile(source, names, arch);
        let Some(key) = Key::new(source, names, arch, nvrtc.version()) else {
            let binary = compile()?;
            // SAFETY: NVRTC made the image.
            return unsafe { Self::cached(gpu, Key::of(&binary), || Ok(binary)) };
        };
        let binary = || match DiskCache::from_environment() {
            Some(disk) => disk.get_or_compile(&key, compile),
            None => compile(),
        };
        // SAFETY: NVRTC made the image, and a stored one has passed its checksum.
        unsafe { Self::cached(gpu, key, binary) }
    }

    /// Loads PTX, a cubin or a fatbin.
    ///
    /// # Safety
    ///
    /// A cubin or fatbin is well formed. PTX may be any text.
    pub unsafe fn load(gpu: &Gpu, image: &[u8]) -> Result<Arc<Self>> {
        let binary = Binary { image: image.to_vec(), symbols: Vec::new() };
        // SAFETY: the caller's promise.
        unsafe { Self::cached(gpu, Key::of(&binary), || Ok(binary)) }
    }

    /// # Safety
    ///
    /// As for [`Self::load`].
    unsafe fn cached(
        gpu: &Gpu,
        key: Key,
        binary: impl FnOnce() -> Result<Binary, KernelError>,
    ) -> Result<Arc<Self>> {
        let slot = Arc::clone(lock(&gpu.cache::<Modules>().0).entry(key).or_default());
        let mut slot = lock(&slot);
        if let Some(module) = &*slot {
            return Ok(Arc::clone(module));
        }
        let Binary { image, symbols } = binary()?;
        // SAFETY: the caller's promise.
        let handle = match unsafe { ModuleHandle::load(gpu.context(), &image) } {
            Ok(handle) => handle,
            Err((error, _)) if error.is_sticky() => return Err(error).during("load"),
            Err((error, log)) => {
                let reason = format!("{}\n{log}", error.describe()).trim_end().to_owned();
                return Err(KernelError::Load { reason }.into());
            }
        };
        Ok(Arc::clone(slot.insert(Arc::new(Self { handle, symbols }))))
    }

    /// The kernel with this symbol, which for an `extern "C"` kernel is its name.
    pub fn function(&self, symbol: &str) -> Result<Function> {
        let invalid = |_| KernelError::Text { what: "kernel name", text: symbol.to_owned() };
        self.find(&CString::new(symbol).map_err(invalid)?)
    }

    /// The kernel that `names[index]` stood for in [`Self::build`].
    pub fn instance(&self, index: usize) -> Result<Function> {
        self.find(&self.symbols[index])
    }

    fn find(&self, symbol: &CStr) -> Result<Function> {
        let missing = || KernelError::NotFound { name: symbol.to_string_lossy().into_owned() };
        Ok(self.handle.function(symbol).during("load")?.ok_or_else(missing)?)
    }

    /// The size of each parameter of the kernel with this symbol, if the driver can tell.
    pub fn parameter_sizes(&self, symbol: &str) -> Result<Option<Vec<usize>>> {
        let function = self.function(symbol)?;
        // SAFETY: the function is from this module.
        unsafe { self.handle.parameter_sizes(function) }.during("load")
    }
}

impl Drop for Modules {
    fn drop(&mut self) {
        // Tensors are freed in stream order, so kernels can outlive the last handle.
        if let Some(module) = lock(&self.0).values().find_map(|slot| lock(slot).clone()) {
            let _ = module.handle.context().synchronize();
        }
    }
}
