//! cuBLAS, loaded on first use.

use std::ffi::{OsString, c_int, c_void};
use std::ptr::{from_ref, null_mut};
use std::sync::{Mutex, OnceLock};

use libloading::Library;
use tenspan::{DType, Result};

use crate::driver::{Context, RawStream};
use crate::error::CudaError;
use crate::storage::Gpu;
use crate::stream::lock;

const FILES: &[&str] = if cfg!(windows) {
    &["cublas64_13.dll", "cublas64_12.dll"]
} else {
    &["libcublas.so.13", "libcublas.so.12", "libcublas.so"]
};

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: partial sums of half floats stay in `f32`.
const FULL_PRECISION: c_int = 16;
const COMPUTE_32F: c_int = 68;
const COMPUTE_64F: c_int = 70;
const DEFAULT_ALGORITHM: c_int = -1;
const NOT_SUPPORTED: c_int = 15;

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
    destroy: unsafe extern "C" fn(Handle) -> c_int,
    set_stream: unsafe extern "C" fn(Handle, RawStream) -> c_int,
    set_math_mode: unsafe extern "C" fn(Handle, c_int) -> c_int,
    gemm: Gemm,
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
    pub dtype: DType,
    pub extents: [c_int; 4],
    pub matrices: [Matrix; 3],
}

/// A GPU's handle. A call sets its stream, so one thread uses it at a time.
#[derive(Default)]
struct Slot(Mutex<Option<Session>>);

struct Session {
    handle: Handle,
    cublas: &'static Cublas,
    context: Context,
}

// SAFETY: any thread may use a cuBLAS handle, with its context current.
unsafe impl Send for Session {}

impl Drop for Session {
    fn drop(&mut self) {
        let _bound = self.context.bind();
        // SAFETY: the handle is not used again, and cuBLAS waits for its work.
        unsafe { (self.cublas.destroy)(self.handle) };
    }
}

impl Cublas {
    pub fn get(op: &'static str) -> Result<&'static Self> {
        static CUBLAS: OnceLock<Result<Cublas, String>> = OnceLock::new();
        let load = || {
            let files = match std::env::var_os("TENSPAN_CUBLAS") {
                Some(file) => vec![file],
                None => FILES.iter().map(OsString::from).collect(),
            };
            let mut reasons = Vec::new();
            let mut load = |file| Self::load(file).map_err(|it| reasons.push(it.to_string())).ok();
            let found = files.iter().find_map(&mut load);
            found.ok_or_else(|| reasons.join("; "))
        };
        let missing = |reason: &String| CudaError::NoCublas { op, reason: reason.clone() }.into();
        CUBLAS.get_or_init(load).as_ref().map_err(missing)
    }

    fn load(file: &OsString) -> Result<Self, libloading::Error> {
        // SAFETY: cuBLAS's initialisers ask nothing of the process, these are the functions' types
        // in `cublas_api.h`, and the library stays loaded beside them.
        unsafe {
            let library = Library::new(file)?;
            Ok(Self {
                create: *library.get(b"cublasCreate_v2\0")?,
                destroy: *library.get(b"cublasDestroy_v2\0")?,
                set_stream: *library.get(b"cublasSetStream_v2\0")?,
                set_math_mode: *library.get(b"cublasSetMathMode\0")?,
                gemm: *library.get(b"cublasGemmStridedBatchedEx\0")?,
                _library: library,
            })
        }
    }

    /// Queues the product, or returns `false` if cuBLAS has no kernel for it on this GPU.
    ///
    /// # Safety
    ///
    /// The stream is from `submit` on `gpu`, with the three matrices among its uses. They hold
    /// floats of the product's type, at its extents, and the last overlaps no other.
    pub unsafe fn multiply(
        &'static self,
        op: &'static str,
        gpu: &Gpu,
        stream: RawStream,
        product: &Product,
    ) -> Result<bool> {
        let check = |call, status| match status {
            0 => Ok(()),
            status => Err(CudaError::Cublas { op, call, status }),
        };
        let mut slot = lock(&gpu.cache::<Slot>().0);
        let handle = match &*slot {
            Some(session) => session.handle,
            None => {
                let mut handle = null_mut();
                // SAFETY: the context is current, and the handle is written to a local.
                check("cublasCreate", unsafe { (self.create)(&mut handle) })?;
                let session = Session { handle, cublas: self, context: gpu.context().clone() };
                // SAFETY: the handle is alive.
                check("cublasSetMathMode", unsafe {
                    (self.set_math_mode)(handle, FULL_PRECISION)
                })?;
                slot.insert(session).handle
            }
        };

        let Product { dtype, extents: [batch, m, n, k], matrices: [a, b, c] } = *product;
        let Some(ty) = dtype.scalar().and_then(|scalar| scalar.cublas) else { return Ok(false) };
        let compute = if dtype == DType::F64 { COMPUTE_64F } else { COMPUTE_32F };
        let (one, zero) = match compute {
            COMPUTE_32F => (from_ref(&1f32).cast(), from_ref(&0f32).cast()),
            _ => (from_ref(&1f64).cast(), from_ref(&0f64).cast()),
        };
        // SAFETY: the lock keeps the handle to this thread, and the caller vouches for the stream
        // and the matrices. With a factor of zero, `c` is not read.
        #[rustfmt::skip]
        let status = unsafe {
            check("cublasSetStream", (self.set_stream)(handle, stream))?;
            (self.gemm)(
                handle, a.transposed.into(), b.transposed.into(), m, n, k, one,
                a.address, ty, a.leading, a.batch_stride,
                b.address, ty, b.leading, b.batch_stride,
                zero, c.address, ty, c.leading, c.batch_stride,
                batch, compute, DEFAULT_ALGORITHM,
            )
        };
        if status != NOT_SUPPORTED {
            check("cublasGemmStridedBatchedEx", status)?;
        }
        Ok(status == 0)
    }
}
