//! cuBLAS, loaded on first use.

use std::ffi::{c_int, c_void};
use std::ptr::{from_ref, null_mut};
use std::sync::{Mutex, OnceLock};

use libloading::Library;
use tenspan::{DType, Error, Result};

use crate::driver::{self, Context, RawStream, Relaxed};
use crate::error::{CudaError, During, out_of_device_memory};
use crate::kernel::Arch;
use crate::storage::{Allocation, Gpu, Queue, Shelf};
use crate::stream::lock;
use crate::toolkit::{Component, Version};

const CUBLAS: Component = Component {
    variable: "TENSPAN_CUBLAS",
    file: if cfg!(windows) { "cublas64_*.dll" } else { "libcublas.so.*" },
    companion: if cfg!(windows) { "cublasLt64_*" } else { "libcublasLt.so.*" },
};

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: partial sums of half floats stay in `f32`.
const FULL_PRECISION: c_int = 16;
const COMPUTE_32F: c_int = 68;
const COMPUTE_64F: c_int = 70;
const DEFAULT_ALGORITHM: c_int = -1;
const ALLOCATION_FAILED: c_int = 3;
const NOT_SUPPORTED: c_int = 15;
/// With fewer bytes free, a failure of any status is taken for a shortage.
const NEARLY_FULL: usize = 128 << 20;

type Handle = *mut c_void;
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int, *const c_void,
    *const u8, c_int, c_int, i64,
    *const u8, c_int, c_int, i64,
    *const c_void, *mut u8, c_int, c_int, i64,
    c_int, c_int, c_int,
) -> c_int;

/// The library's functions. It is never unloaded.
pub(super) struct Cublas {
    create: unsafe extern "C" fn(*mut Handle) -> c_int,
    #[cfg(unix)]
    destroy: unsafe extern "C" fn(Handle) -> c_int,
    set_stream: unsafe extern "C" fn(Handle, RawStream) -> c_int,
    set_workspace: unsafe extern "C" fn(Handle, *mut u8, usize) -> c_int,
    set_math_mode: unsafe extern "C" fn(Handle, c_int) -> c_int,
    gemm: Gemm,
    /// By the GPU's ordinal. A call sets the handle's stream, so one thread uses it at a time.
    sessions: Shelf<(u32, Mutex<Option<Session>>)>,
    _library: Library,
}

/// A batch of matrices as cuBLAS takes it: column-major, with strides in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Matrix {
    pub address: *mut u8,
    pub transposed: bool,
    pub leading: c_int,
    pub batch_stride: i64,
}

/// `c = a * b` for `batch` products of `[m, k]` and `[k, n]`. `c` is not transposed.
pub(super) struct Product {
    /// The type of `a` and `b`, and that of `c`: the same, or its accumulator.
    pub dtypes: [DType; 2],
    /// Whether it is `c += a * b`.
    pub adds: bool,
    pub extents: [c_int; 4],
    pub matrices: [Matrix; 3],
}

/// A product's scratch memory.
///
/// Without its own, cuBLAS allocates inside a graph, and picks its kernel by what other streams have
/// left of a shared one, so that results differ from run to run.
pub(super) struct Workspace {
    pub memory: Allocation,
    bytes: usize,
}

impl Workspace {
    /// Its size follows from the product and the GPU alone, and so does the choice of kernel.
    pub fn new(op: &'static str, queue: Queue<'_>, product: &Product) -> Result<Self> {
        // The upper limits are what NVIDIA recommends.
        let most = if queue.gpu.compute_capability().0 >= 9 { 32 << 20 } else { 4 << 20 };
        let [batch, m, n, k] = product.extents.map(|extent| extent as usize);
        // Room for one partial result from each part, if cuBLAS splits the sum.
        let parts = k.div_ceil(32).min(512);
        let wanted = [batch, m, n, parts].into_iter().fold(size_of::<f64>(), usize::saturating_mul);
        let bytes = wanted.clamp(1 << 20, most).next_power_of_two();
        Ok(Self { memory: spare_memory(op, queue, bytes)?, bytes })
    }
}

/// Scratch memory that need not fit in an allocator that was sized for the user's tensors.
pub(super) fn spare_memory(op: &'static str, queue: Queue<'_>, bytes: usize) -> Result<Allocation> {
    queue.scratch(op, bytes).or_else(|_| {
        Queue { gpu: &queue.gpu.with_default_allocators(), ..queue }.scratch(op, bytes)
    })
}

/// A GPU's handle. It lasts until the process exits, because destroying it ends every capture.
struct Session {
    handle: Handle,
    #[cfg_attr(not(unix), expect(dead_code, reason = "it keeps the handle's context alive"))]
    context: Context,
}

// SAFETY: any thread may use a cuBLAS handle, with its context current.
unsafe impl Send for Session {}

/// Leaves nothing for a leak checker to report. With a GPU still open, a kernel may still run, and
/// the exit would wait for it.
#[cfg(unix)]
extern "C" fn end_sessions() {
    let (Ok(cublas), false) = (Cublas::get("exit"), Gpu::any_is_open()) else { return };
    for session in cublas.sessions.iter().filter_map(|(_, it)| it.try_lock().ok()?.take()) {
        let _bound = session.context.bind();
        // SAFETY: the handle has left its slot, so it is not used again.
        unsafe { (cublas.destroy)(session.handle) };
    }
}

/// A call that failed, and its `cublasStatus_t`.
type Failure = (&'static str, c_int);

fn check(call: &'static str, status: c_int) -> Result<(), Failure> {
    if status == 0 { Ok(()) } else { Err((call, status)) }
}

impl Cublas {
    pub fn get(op: &'static str) -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Cublas, String>> = OnceLock::new();
        let missing = |reason: &String| CudaError::NoCublas { op, reason: reason.clone() }.into();
        LOADED.get_or_init(|| CUBLAS.load(Self::bind)).as_ref().map_err(missing)
    }

    fn bind(library: Library) -> Result<(Self, Version), libloading::Error> {
        // SAFETY: these are the functions' types in `cublas_api.h`, and the library stays loaded
        // beside them. Properties 0 and 1 are the parts of the version, and need no handle.
        unsafe {
            let property: unsafe extern "C" fn(c_int, *mut u32) -> c_int =
                *library.get(b"cublasGetProperty\0")?;
            let mut version = Version { major: 0, minor: 0 };
            property(0, &mut version.major);
            property(1, &mut version.minor);
            let cublas = Self {
                create: *library.get(b"cublasCreate_v2\0")?,
                #[cfg(unix)]
                destroy: *library.get(b"cublasDestroy_v2\0")?,
                set_stream: *library.get(b"cublasSetStream_v2\0")?,
                set_workspace: *library.get(b"cublasSetWorkspace_v2\0")?,
                set_math_mode: *library.get(b"cublasSetMathMode\0")?,
                gemm: *library.get(b"cublasGemmStridedBatchedEx\0")?,
                sessions: Shelf::default(),
                _library: library,
            };
            Ok((cublas, version))
        }
    }

    /// Queues the product, or returns `false` if cuBLAS has no kernel for it on this GPU.
    ///
    /// # Safety
    ///
    /// The stream is from `submit` on `gpu`, with the workspace and the three matrices among its
    /// uses. They hold floats of the product's types, at its extents, and the last overlaps no other.
    /// To be added to, it is initialised.
    pub unsafe fn multiply(
        &self,
        op: &'static str,
        gpu: &Gpu,
        stream: RawStream,
        product: &Product,
        workspace: &Workspace,
    ) -> Result<bool> {
        let _relaxed = Relaxed::enter();
        // SAFETY: the caller's promise.
        let attempt = || unsafe { self.attempt(gpu, stream, product, workspace) };
        // A shortage shows under several statuses, since cuBLAS loads its kernels on first use.
        // A second try is safe only if it writes all of the result anew.
        let outcome = match attempt() {
            Err((_, status)) if status != NOT_SUPPORTED && !product.adds && driver::reclaim() => {
                attempt()
            }
            outcome => outcome,
        };
        match outcome {
            Ok(()) => Ok(true),
            Err((_, NOT_SUPPORTED)) => Ok(false),
            Err(failure) => Err(explain(op, gpu, failure)),
        }
    }

    /// # Safety
    ///
    /// As for [`Self::multiply`].
    unsafe fn attempt(
        &self,
        gpu: &Gpu,
        stream: RawStream,
        product: &Product,
        workspace: &Workspace,
    ) -> Result<(), Failure> {
        let ordinal = gpu.ordinal();
        let mut session = lock(self.sessions.find_or_add(
            |(it, session)| (*it == ordinal).then_some(session),
            || (ordinal, Mutex::new(None)),
        ));
        let handle = match &*session {
            Some(session) => session.handle,
            None => {
                let mut handle = null_mut();
                // SAFETY: the context is current, and the handle is written to a local.
                check("cublasCreate", unsafe { (self.create)(&mut handle) })?;
                #[cfg(unix)]
                // SAFETY: the function takes nothing and does not unwind. It comes after the exit
                // handlers that `cublasCreate` has added, and so runs before them.
                let _ = unsafe { libc::atexit(end_sessions) };
                session.insert(Session { handle, context: gpu.context().clone() }).handle
            }
        };

        let Product { dtypes, adds, extents: [batch, m, n, k], matrices: [a, b, c] } = *product;
        let [ty, result] = dtypes.map(|dtype| {
            dtype.scalar().and_then(|scalar| scalar.cublas).expect("cuBLAS has the type")
        });
        let (single, double) = ([1.0, f32::from(adds)], [1.0, f64::from(adds)]);
        let (compute, [one, kept]) = match dtypes[0].size() {
            8 => (COMPUTE_64F, double.each_ref().map(|it| from_ref(it).cast())),
            _ => (COMPUTE_32F, single.each_ref().map(|it| from_ref(it).cast())),
        };
        let scratch = workspace.memory.address().as_ptr();
        // SAFETY: the lock keeps the handle to this thread, and the caller vouches for the stream,
        // the workspace and the matrices. With a factor of zero, `c` is not read.
        #[rustfmt::skip]
        return unsafe {
            check("cublasSetMathMode", (self.set_math_mode)(handle, FULL_PRECISION))?;
            check("cublasSetStream", (self.set_stream)(handle, stream))?;
            // Setting the stream has reset it.
            check("cublasSetWorkspace", (self.set_workspace)(handle, scratch, workspace.bytes))?;
            check("cublasGemmStridedBatchedEx", (self.gemm)(
                handle, a.transposed.into(), b.transposed.into(), m, n, k, one,
                a.address, ty, a.leading, a.batch_stride,
                b.address, ty, b.leading, b.batch_stride,
                kept, c.address, result, c.leading, c.batch_stride,
                batch, compute, DEFAULT_ALGORITHM,
            ))
        };
    }
}

/// Names the cause of a failure where the status does not.
#[cold]
fn explain(op: &'static str, gpu: &Gpu, (call, status): Failure) -> Error {
    if let Err(error) = Arch::of(gpu).expect_at_least(Arch::OLDEST, "cuBLAS") {
        return error.into();
    }
    match driver::memory::available(gpu.context()).during(op) {
        Err(fault) => fault,
        Ok(free) if status == ALLOCATION_FAILED || free < NEARLY_FULL => out_of_device_memory(op),
        Ok(_) => CudaError::Cublas { op, call, status }.into(),
    }
}
