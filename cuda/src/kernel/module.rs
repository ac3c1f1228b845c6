//! Modules, loaded once for each GPU.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tenspan::Result;

use super::disk::DiskCache;
use super::key::Key;
use super::nvrtc::{Binary, Nvrtc};
use super::{Arch, Function, KernelError, Source};
use crate::driver::{DriverError, ModuleHandle};
use crate::error::During;
use crate::storage::Gpu;
use crate::stream::lock;

/// How many modules that nothing uses stay loaded after a sweep, and how many loads lie between two.
const IDLE_MODULES: usize = 128;

/// Compiled code on a GPU. Queued launches need not hold it, since an unload waits for them.
pub(crate) struct Module {
    handle: ModuleHandle,
    symbols: Vec<CString>,
    /// Whether it stays loaded for as long as any handle to its GPU lives.
    permanent: AtomicBool,
}

/// Each module has a lock of its own, so that different ones compile side by side.
type Slot = Arc<Mutex<Option<Arc<Module>>>>;

/// A GPU's modules.
#[derive(Default)]
struct Modules {
    /// With the time of the last request.
    slots: HashMap<Key, (Slot, u64)>,
    requests: u64,
    /// The number of slots after the last sweep.
    swept: usize,
}

impl Modules {
    /// The slot for `key`, and those to drop once the lock is released.
    fn slot(&mut self, key: Key) -> (Slot, Vec<Slot>) {
        self.requests += 1;
        let (slot, requested) = self.slots.entry(key).or_default();
        *requested = self.requests;
        let slot = Arc::clone(slot);
        (slot, if self.slots.len() > self.swept + IDLE_MODULES { self.sweep() } else { Vec::new() })
    }

    /// Takes out the idle modules that were asked for longest ago.
    fn sweep(&mut self) -> Vec<Slot> {
        let is_idle = |slot: &mut Slot| match Arc::get_mut(slot).map(Mutex::get_mut) {
            Some(Ok(Some(module))) => {
                Arc::get_mut(module).is_some_and(|it| !*it.permanent.get_mut())
            }
            unshared => unshared.is_some(),
        };
        let mut idle: Vec<_> = (self.slots.iter_mut())
            .filter_map(|(key, (slot, requested))| is_idle(slot).then_some((*requested, *key)))
            .collect();
        idle.sort_unstable_by_key(|it| it.0);
        idle.truncate(idle.len().saturating_sub(IDLE_MODULES));
        let removed = idle.iter().filter_map(|(_, key)| Some(self.slots.remove(key)?.0)).collect();
        self.swept = self.slots.len();
        removed
    }
}

impl Module {
    /// Finds `source` in memory or on disk, or else compiles it. `names` are C++ expressions, such
    /// as `copy<float, 4>`, to instantiate; an `extern "C"` kernel needs none.
    pub fn build(gpu: &Gpu, source: &Source, names: &[String]) -> Result<Arc<Self>> {
        #[cfg(test)]
        if let Some(image) = crate::emulation::image(gpu, source) {
            // SAFETY: the emulation, which made the image, also loads it.
            return unsafe { Self::load(gpu, &image) };
        }
        let (nvrtc, arch) = (Nvrtc::get()?, Arch::of(gpu));
        let compile = || nvrtc.compile(source, names, arch);
        let Some(key) = Key::new(source, names, arch, &nvrtc.identity()) else {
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
        let (slot, swept) = lock(gpu.cache::<Mutex<Modules>>()).slot(key);
        drop(swept);
        let mut slot = lock(&slot);
        if let Some(module) = &*slot {
            return Ok(Arc::clone(module));
        }
        let Binary { image, symbols } = binary()?;
        // SAFETY: the caller's promise.
        let handle = match unsafe { ModuleHandle::load(gpu.context(), &image) } {
            Ok(handle) => handle,
            Err((error, _)) if error.is_sticky() || error.code == DriverError::OUT_OF_MEMORY => {
                return Err(error).during("load");
            }
            Err((error, log)) => {
                if let Some(needed) = Arch::of_ptx(&image) {
                    Arch::of(gpu).expect_at_least(needed, "this PTX")?;
                }
                let (major, minor) = gpu.compute_capability();
                let reason = format!(
                    "{}; the GPU has compute capability {major}.{minor}\n{log}",
                    error.describe()
                )
                .trim_end()
                .to_owned();
                return Err(KernelError::Load { reason }.into());
            }
        };
        Ok(Arc::clone(slot.insert(Arc::new(Self { handle, symbols, permanent: false.into() }))))
    }

    /// The kernel with this symbol, which for an `extern "C"` kernel is its name. It is valid for as
    /// long as any handle to the GPU lives, so the module is never unloaded before that.
    pub fn function(&self, symbol: &str) -> Result<Function> {
        self.permanent.store(true, Relaxed);
        self.held_function(symbol)
    }

    /// As [`Self::function`], but valid only while the module is held. A launch passes the module to
    /// [`Capture::keep`](crate::storage::Capture::keep).
    pub fn held_function(&self, symbol: &str) -> Result<Function> {
        let invalid = |_| KernelError::Text { what: "kernel name", text: symbol.to_owned() };
        self.find(&CString::new(symbol).map_err(invalid)?)
    }

    /// The kernel that `names[index]` stood for in [`Self::build`], valid while the module is held.
    pub fn held_instance(&self, index: usize) -> Result<Function> {
        self.find(&self.symbols[index])
    }

    fn find(&self, symbol: &CStr) -> Result<Function> {
        let missing = || KernelError::NotFound { name: symbol.to_string_lossy().into_owned() };
        Ok(self.handle.function(symbol).during("load")?.ok_or_else(missing)?)
    }

    /// Gives the kernel with this symbol `bytes` of stack beyond its own frame.
    pub fn reserve_stack(&self, symbol: &str, bytes: usize) -> Result<()> {
        let function = self.held_function(symbol)?;
        // SAFETY: the function is from this module.
        unsafe { self.handle.reserve_stack(&function, bytes) }.during("load")
    }

    /// The size of each parameter of the kernel with this symbol, if the driver can tell.
    pub fn parameter_sizes(&self, symbol: &str) -> Result<Option<Vec<usize>>> {
        let function = self.held_function(symbol)?;
        // SAFETY: the function is from this module.
        unsafe { self.handle.parameter_sizes(function) }.during("load")
    }
}
