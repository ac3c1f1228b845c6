//! What can go wrong in compiling, loading and launching a kernel.

/// A kernel that could not be compiled, loaded or launched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum KernelError {
    /// The NVRTC library could not be loaded.
    #[error(
        "compiling a kernel needs NVRTC, which could not be loaded ({reason}); install it (it is \
         part of the CUDA toolkit) and put it on the library path, or set CUDA_PATH to the \
         toolkit or TENSPAN_NVRTC to its file"
    )]
    NoCompiler { reason: String },

    /// The GPU is older than a library or a kernel allows. Both pairs are compute capabilities.
    #[error(
        "the GPU is too old: it has compute capability {}.{}, and {what} needs {}.{} or later",
        actual.0, actual.1, needed.0, needed.1
    )]
    OldGpu { what: String, needed: (u32, u32), actual: (u32, u32) },

    /// NVRTC refused the source. The log has the source's own line numbers.
    #[error("{file} did not compile:\n{log}")]
    Compile { file: String, log: String },

    /// The source compiles, and has no kernel of this name.
    #[error("{file} has no kernel {kernel}: {reason}")]
    Undefined { file: String, kernel: String, reason: String },

    /// A parameter has another type in C++ than in the Rust signature. Positions count from 1.
    #[error(
        "kernel {kernel}: parameter {position}{} is `{cpp}` in C++, but `{rust}` in the Rust \
         signature",
        name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default()
    )]
    Parameter { kernel: String, position: usize, name: Option<String>, cpp: String, rust: String },

    /// The kernel has another number of parameters than the Rust signature.
    #[error("kernel {kernel} has {actual} parameters, but its Rust signature has {expected}")]
    ParameterCount { kernel: String, expected: usize, actual: usize },

    /// A parameter of prebuilt code has another size than in the Rust signature.
    #[error(
        "kernel {kernel}: parameter {position} has {actual} bytes, but `{rust}` in the Rust \
         signature has {expected}"
    )]
    ParameterSize { kernel: String, position: usize, rust: String, expected: usize, actual: usize },

    /// No instance of a template, or no overload, has the parameters of the Rust signature.
    #[error("no instance of kernel {kernel} fits the Rust signature:{parameters}")]
    NoInstance { kernel: String, parameters: String },

    /// An argument does not fit in the integer type of its parameter.
    #[error("launch: argument {position} is {value}, which does not fit in {dtype}")]
    Size { position: usize, value: usize, dtype: tenspan::DType },

    /// A name or an option cannot be passed to the compiler as it stands.
    #[error("{text:?} is not a valid {what}")]
    Text { what: &'static str, text: String },

    /// The driver refused compiled code, or the code is cut short.
    #[error("a module could not be loaded: {reason}")]
    Load { reason: String },

    /// A module has no kernel with this symbol.
    #[error("the module has no kernel {name:?}; a C++ name is mangled unless it is extern \"C\"")]
    NotFound { name: String },
}

impl From<KernelError> for tenspan::Error {
    #[cold]
    fn from(error: KernelError) -> Self {
        super::CudaError::Kernel(error).into()
    }
}
