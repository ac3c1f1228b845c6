//! A C++ or prebuilt kernel, with its Rust signature.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use tenspan::Result;
use tenspan::kernel::Grid;

use super::cpp::Declarations;
use super::declared::Declared;
use super::program::{Program, short};
use super::signature::{Arguments, Packed, Signature};
use super::{Arch, Function, KernelError, Module, Source, image, launch};
use crate::error::CudaError;
use crate::storage::{Capture, Gpu, Queue};

/// The block of a launch that is given no grid.
const THREADS: usize = 256;

/// A kernel whose parameters are the tuple `P`, loaded on one GPU.
///
/// `P` has no lifetime, so a kernel can be kept in a struct and launched in a loop.
///
/// ```no_run
/// use tenspan::shape;
/// use tenspan_cuda::Gpu;
/// use tenspan_cuda::kernel::{In, Kernel, Out};
///
/// const SOURCE: &str = "
///     #include <tenspan.cuh>
///     using namespace tenspan;
///     __global__ void saxpy(float a, In<float, Shape<_>> x, Out<float, Shape<_>> y) {
///         for (auto i : y.indices()) y(i) += a * x(i);
///     }";
/// type Saxpy = Kernel<(f32, In<f32, shape![_]>, Out<f32, shape![_]>)>;
///
/// let gpu = Gpu::open(0)?;
/// let saxpy = Saxpy::compile(&gpu, SOURCE, "saxpy")?;
/// let (x, mut y) = (gpu.zeros((1000,))?, gpu.zeros((1000,))?);
/// // SAFETY: the kernel stays inside `y`, and `x` is as long.
/// unsafe { saxpy.launch((2.0, &x, &mut y))? };
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Kernel<P> {
    loaded: Loaded,
    signature: PhantomData<fn(P)>,
}

// The bound is on each method, so that a bad signature gives the trait's own message.
impl<P> Kernel<P> {
    /// Compiles `source` for the GPU, or finds it in the cache, and takes the kernel `name`.
    ///
    /// The name may have a namespace and template arguments, as in `filters::blur<3>`. Template
    /// arguments that are left out are deduced from `P`.
    ///
    /// # Errors
    ///
    /// If NVRTC is missing, the source does not compile, or the kernel's parameters are not `P`.
    pub fn compile(gpu: &Gpu, source: impl Into<Source>, name: &str) -> Result<Self>
    where
        P: Signature,
    {
        let loaded = Loaded::compile(gpu, source.into(), name, P::DECLARED)?;
        Ok(Self { loaded, signature: PhantomData })
    }

    /// Gives the errors of [`compile`](Self::compile) with NVRTC alone, for a test with no GPU.
    ///
    /// `arch` is a compute capability: 90 is 9.0.
    pub fn check(source: impl Into<Source>, name: &str, arch: u32) -> Result<()>
    where
        P: Signature,
    {
        let program = Program::new(source.into(), name, P::DECLARED)?;
        let compiled = super::compile(&program.source, &program.names, Arch(arch));
        Ok(compiled.map(drop).map_err(|error| program.explain(error, Arch(arch)))?)
    }

    /// Loads the kernel `symbol` from PTX, a cubin or a fatbin.
    ///
    /// Compiled code has no types, so only the number and the sizes of the parameters are checked.
    ///
    /// # Errors
    ///
    /// If the code is cut short or not for this GPU, or the parameters differ. The check needs a
    /// driver for CUDA 12.4 or later.
    ///
    /// # Safety
    ///
    /// A cubin or fatbin is what a compiler wrote, since the driver trusts the offsets in it.
    pub unsafe fn load(gpu: &Gpu, image: impl AsRef<[u8]>, symbol: &str) -> Result<Self>
    where
        P: Signature,
    {
        // SAFETY: the caller's promise.
        let loaded = unsafe { Loaded::load(gpu, image.as_ref(), symbol, P::DECLARED) }?;
        Ok(Self { loaded, signature: PhantomData })
    }

    /// The C++ declarations of the structs in `P`, for a build with nvcc. They follow
    /// [`HEADER`](super::HEADER).
    pub fn declarations() -> String
    where
        P: Signature,
    {
        let mut declarations = Declarations::default();
        P::DECLARED.iter().for_each(|declared| drop(declarations.parameter(declared)));
        declarations.text()
    }

    /// Queues the kernel with a thread for each element of its first `Out`, or else its first `In`.
    ///
    /// The grid runs along `x` only, and its last block may have threads to spare. An empty view
    /// launches nothing. The stream is that of the first `Out`, unless a scope is set.
    ///
    /// # Safety
    ///
    /// With these arguments on this grid, the kernel touches only the elements of its views, writes
    /// none of an `In`, keeps no pointer past its end, and has no data race.
    #[inline]
    pub unsafe fn launch(&self, arguments: impl Arguments<P>) -> Result<()>
    where
        P: Signature,
    {
        let leader = const {
            Declared::leader(P::DECLARED)
                .expect("a kernel with no view needs a grid: use `launch_on`")
        };
        let threads = THREADS.min(self.max_threads());
        arguments.lower(|packed| {
            let grid = Grid::covering([packed.counts[leader]], [threads]);
            // SAFETY: the arguments are those of `P`, and the caller vouches for the kernel.
            unsafe { self.loaded.launch(&grid, &packed) }
        })
    }

    /// Queues the kernel on `grid`.
    ///
    /// # Errors
    ///
    /// If the grid is beyond a limit of CUDA, of the GPU or of this kernel.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    #[inline]
    pub unsafe fn launch_on(&self, grid: Grid, arguments: impl Arguments<P>) -> Result<()> {
        // SAFETY: the arguments are those of `P`, and the caller vouches for the kernel.
        arguments.lower(|packed| unsafe { self.loaded.launch(&grid, &packed) })
    }

    /// The most threads in a block, given the kernel's registers and launch bounds.
    #[inline]
    pub fn max_threads(&self) -> usize {
        self.loaded.function.max_threads as usize
    }

    /// The most bytes of dynamic shared memory in a block.
    pub fn max_shared(&self) -> usize {
        self.loaded.function.max_shared as usize
    }

    /// The `CUfunction`, which lives as long as this value.
    pub fn as_raw(&self) -> *mut c_void {
        self.loaded.function.as_raw()
    }
}

impl<P> Clone for Kernel<P> {
    fn clone(&self) -> Self {
        Self { loaded: self.loaded.clone(), signature: PhantomData }
    }
}

impl<P> fmt::Debug for Kernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} on GPU {})", self.loaded.name, self.loaded.gpu.ordinal())
    }
}

static_assertions::assert_impl_all!(Kernel<(*const u8,)>: Send, Sync);

/// The part of a kernel that needs no types.
#[derive(Clone)]
struct Loaded {
    function: Function,
    name: String,
    module: Arc<Module>,
    gpu: Gpu,
}

impl Loaded {
    fn compile(gpu: &Gpu, source: Source, name: &str, list: &[Declared]) -> Result<Self> {
        let program = Program::new(source, name, list)?;
        let module =
            Module::build(gpu, &program.source, &program.names).map_err(
                |error| match CudaError::of(&error) {
                    Some(CudaError::Kernel(inner)) => {
                        program.explain(inner.clone(), Arch::of(gpu)).into()
                    }
                    _ => error,
                },
            )?;
        Ok(Self {
            function: module.held_instance(0)?,
            name: name.to_owned(),
            module,
            gpu: gpu.clone(),
        })
    }

    /// # Safety
    ///
    /// As for [`Kernel::load`].
    unsafe fn load(gpu: &Gpu, image: &[u8], symbol: &str, list: &[Declared]) -> Result<Self> {
        // SAFETY: the caller's promise.
        let module = unsafe { Module::load(gpu, image::whole(image)?) }?;
        let Some(sizes) = module.parameter_sizes(symbol)? else {
            let feature = "checking prebuilt kernels, with a driver older than CUDA 12.4";
            return Err(
                CudaError::Unsupported { op: "load", ordinal: gpu.ordinal(), feature }.into()
            );
        };
        let kernel = symbol.to_owned();
        if sizes.len() != list.len() {
            let (expected, actual) = (list.len(), sizes.len());
            return Err(KernelError::ParameterCount { kernel, expected, actual }.into());
        }
        if let Some(at) = (0..list.len()).find(|&at| list[at].size() != sizes[at]) {
            let rust = short(&Declarations::default().parameter(&list[at]));
            let (position, expected, actual) = (at + 1, list[at].size(), sizes[at]);
            return Err(
                KernelError::ParameterSize { kernel, position, rust, expected, actual }.into()
            );
        }
        Ok(Self { function: module.held_function(symbol)?, name: kernel, module, gpu: gpu.clone() })
    }

    /// # Safety
    ///
    /// The arguments are those of the kernel's signature and are still borrowed, and the kernel is
    /// sound with them on this grid.
    unsafe fn launch(&self, grid: &Grid, packed: &Packed<'_>) -> Result<()> {
        let op = "launch";
        grid.check(op)?;
        launch::check(op, &self.function, grid)?;
        if grid.blocks().contains(&0) {
            return Ok(());
        }
        // SAFETY: the borrows keep the allocations alive, and the queue stays in this call.
        let queue =
            unsafe { Queue::pick(op, packed.uses).unwrap_or_else(|_| Queue::of(&self.gpu)) };
        self.gpu.expect_ordinal(op, queue.gpu.ordinal())?;
        Capture::keep(&self.module);
        // SAFETY: `submit` orders the stream after the arguments' other users, and binds the context
        // of the module, which `self` and any graph keep loaded. The grid is checked.
        unsafe {
            queue.submit(op, packed.uses, |stream| {
                launch::enqueue(op, &self.function, stream, grid, packed.parameters)
            })
        }
    }
}
