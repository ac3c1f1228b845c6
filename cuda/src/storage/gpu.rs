//! The handle through which memory is made.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use tenspan::{MemoryKind, Result};

use super::{Capture, Shelf};
use crate::alloc::{Allocator, Arena, Direct, Pool};
use crate::driver::{self, Context, DriverError, Properties, StreamHandle, reclaimable};
use crate::error::{CudaError, During};
use crate::stream::{Stream, lock};

/// A GPU, with the stream and the allocators that tensors made through this handle use.
///
/// Clones are cheap and share everything. Tensors keep what they need alive, so handles can be
/// dropped in any order and on any thread.
#[derive(Clone)]
pub struct Gpu(Arc<Settings>);

#[derive(Clone)]
struct Settings {
    stream: Stream,
    allocators: Allocators,
    shared: Arc<Shared>,
}

#[derive(Clone)]
struct Allocators {
    device: Arc<dyn Allocator>,
    pinned: Arc<dyn Allocator>,
    mapped: Arc<dyn Allocator>,
}

/// What all handles to one GPU share.
struct Shared {
    /// One value for each type.
    caches: Shelf<Box<dyn Any + Send + Sync>>,
    defaults: Allocators,
    context: Context,
}

static OPEN: Mutex<Vec<(u32, Weak<Shared>)>> = Mutex::new(Vec::new());

impl Shared {
    fn open(ordinal: u32) -> Result<Arc<Self>> {
        let mut open = lock(&OPEN);
        if let Some(shared) = open.iter().find(|it| it.0 == ordinal).and_then(|it| it.1.upgrade()) {
            return Ok(shared);
        }
        let count = Gpu::count()?;
        if ordinal >= count {
            return Err(CudaError::NoDevice { ordinal, count }.into());
        }
        let (op, context) = ("open", Context::retain(ordinal).during("open")?);
        if !context.properties().unified_addressing {
            return Err(
                CudaError::Unsupported { op, ordinal, feature: "unified addressing" }.into()
            );
        }
        // Pinning takes milliseconds and unpinning waits for the whole GPU, hence the arenas.
        let arena = |kind| reclaimable(Arena::new(Direct::on(&context, kind)));
        let defaults = Allocators {
            device: match context.properties().memory_pools {
                true => Arc::new(Pool::on(&context)?),
                false => arena(MemoryKind::Device),
            },
            pinned: arena(MemoryKind::Pinned),
            mapped: arena(MemoryKind::Mapped),
        };
        let shared = Arc::new(Self { caches: Shelf::default(), defaults, context });
        open.retain(|it| it.0 != ordinal);
        open.push((ordinal, Arc::downgrade(&shared)));
        Ok(shared)
    }
}

impl Gpu {
    /// Opens the GPU with this ordinal, in its primary context, with a new stream.
    ///
    /// Handles to one GPU share their default allocators and compiled kernels, and their tensors
    /// mix freely. The calling thread's CUDA context is left as it was, here and in every call.
    pub fn open(ordinal: u32) -> Result<Self> {
        let shared = Shared::open(ordinal)?;
        let stream = Stream::new(&shared.context).during("open")?;
        Ok(Self(Arc::new(Settings { stream, allocators: shared.defaults.clone(), shared })))
    }

    /// The number of GPUs that the driver sees.
    pub fn count() -> Result<u32> {
        match driver::device_count() {
            Err(error) if error.code == DriverError::NO_DEVICE => Ok(0),
            count => count.during("open"),
        }
    }

    /// Whether a handle to any GPU may be alive. It never blocks.
    #[cfg(unix)]
    pub(crate) fn any_is_open() -> bool {
        OPEN.try_lock().map_or(true, |open| open.iter().any(|it| it.1.strong_count() > 0))
    }

    /// The number that this GPU was opened with.
    #[inline]
    pub fn ordinal(&self) -> u32 {
        self.context().ordinal()
    }

    /// The product name.
    pub fn name(&self) -> &str {
        &self.properties().name
    }

    /// The major and minor compute capability.
    pub fn compute_capability(&self) -> (u32, u32) {
        self.properties().compute_capability
    }

    /// The size of the GPU's memory in bytes.
    pub fn total_memory(&self) -> usize {
        self.properties().total_memory
    }

    /// The bytes that no process or allocator holds now.
    pub fn free_memory(&self) -> Result<usize> {
        driver::memory::available(self.context()).during("free_memory")
    }

    /// The stream of the tensors that this handle makes.
    #[inline]
    pub fn stream(&self) -> &Stream {
        &self.0.stream
    }

    /// Makes another stream on this GPU.
    pub fn new_stream(&self) -> Result<Stream> {
        Stream::new(self.context()).during("new_stream")
    }

    /// Wraps a `CUstream` of other code. `owner` is dropped when tenspan has no more use for it.
    ///
    /// # Safety
    ///
    /// `raw` is the legacy stream, or a stream of this GPU's primary context that lives as long as
    /// `owner` and is not being captured while tenspan uses it. It is not the per-thread stream.
    pub unsafe fn stream_from_raw(
        &self,
        raw: *mut c_void,
        owner: impl Send + Sync + 'static,
    ) -> Result<Stream> {
        // SAFETY: the stream keeps `owner` for longer than the handle.
        let handle = unsafe { StreamHandle::borrowed(self.context(), raw.cast()) };
        Stream::wrap(handle, Some(Box::new(owner))).during("stream_from_raw")
    }

    /// A handle whose tensors belong to `stream`, which must be of this GPU.
    pub fn with_stream(&self, stream: &Stream) -> Result<Self> {
        self.expect_ordinal("with_stream", stream.ordinal())?;
        Ok(Self(Arc::new(Settings { stream: stream.clone(), ..(*self.0).clone() })))
    }

    /// A handle that takes memory of the allocator's kind (device, pinned or mapped) from it.
    /// So do the results of expressions over its tensors.
    pub fn with_allocator(&self, allocator: Arc<dyn Allocator>) -> Result<Self> {
        let (op, place, mut settings) = ("with_allocator", allocator.place(), (*self.0).clone());
        *match place.kind() {
            MemoryKind::Device => &mut settings.allocators.device,
            MemoryKind::Pinned => &mut settings.allocators.pinned,
            MemoryKind::Mapped => &mut settings.allocators.mapped,
            _ => {
                let (ordinal, feature) = (self.ordinal(), "an allocator of ordinary host memory");
                return Err(CudaError::Unsupported { op, ordinal, feature }.into());
            }
        } = allocator;
        place.gpu().map_or(Ok(()), |ordinal| self.expect_ordinal(op, ordinal))?;
        Ok(Self(Arc::new(settings)))
    }

    /// The allocator that this handle uses for `kind`, or `None` for ordinary host memory.
    pub fn allocator(&self, kind: MemoryKind) -> Option<Arc<dyn Allocator>> {
        (kind != MemoryKind::Host).then(|| self.allocator_of(kind).clone())
    }

    /// Blocks until every stream of this GPU is idle, and reports a fault in their work.
    pub fn synchronize(&self) -> Result<()> {
        Capture::forbid("synchronize")?;
        self.context().synchronize().during("synchronize")?;
        Stream::confirm_all("synchronize", self.ordinal())
    }

    #[inline]
    pub(crate) fn allocator_of(&self, kind: MemoryKind) -> &Arc<dyn Allocator> {
        match kind {
            MemoryKind::Device => &self.0.allocators.device,
            MemoryKind::Mapped => &self.0.allocators.mapped,
            _ => &self.0.allocators.pinned,
        }
    }

    /// This handle with the allocators that [`Self::open`] gives.
    pub(crate) fn with_default_allocators(&self) -> Self {
        let allocators = self.0.shared.defaults.clone();
        Self(Arc::new(Settings { allocators, ..(*self.0).clone() }))
    }

    /// Whether tensors of both handles behave alike.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let same = |kind| Arc::ptr_eq(self.allocator_of(kind), other.allocator_of(kind));
        self.stream() == other.stream()
            && [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Mapped].into_iter().all(same)
    }

    #[inline]
    pub(crate) fn expect_ordinal(&self, op: &'static str, other: u32) -> Result<()> {
        match self.ordinal() {
            left if left == other => Ok(()),
            left => Err(CudaError::MixedGpus { op, left, right: other }.into()),
        }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        &self.0.shared.context
    }

    #[inline]
    pub(crate) fn properties(&self) -> &Properties {
        self.context().properties()
    }

    /// This GPU's one value of type `T`. It may hold a [`Context`] or a [`Stream`], but no `Gpu`
    /// and no tensor: that cycle would never be freed.
    #[inline]
    pub(crate) fn cache<T: Any + Default + Send + Sync>(&self) -> &T {
        self.0.shared.caches.find_or_add(|it| it.downcast_ref(), || Box::new(T::default()))
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({}: {})", self.ordinal(), self.name())
    }
}

// The allocators lie below `Gpu`, so their public constructors are here.
impl Direct {
    /// The GPU's own memory.
    pub fn device(gpu: &Gpu) -> Self {
        Self::on(gpu.context(), MemoryKind::Device)
    }

    /// Page-locked host memory.
    pub fn pinned(gpu: &Gpu) -> Self {
        Self::on(gpu.context(), MemoryKind::Pinned)
    }

    /// Page-locked host memory that kernels use in place.
    pub fn mapped(gpu: &Gpu) -> Self {
        Self::on(gpu.context(), MemoryKind::Mapped)
    }
}

impl Pool {
    /// A new pool, apart from the one that handles to this GPU share.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Self::on(gpu.context())
    }
}
