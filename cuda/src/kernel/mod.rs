//! Compiling, caching and launching kernels.

mod disk;
mod key;
mod module;
mod nvrtc;
mod source;

pub(crate) use crate::driver::FunctionHandle as Function;
pub use crate::error::KernelError;
pub(crate) use module::Module;
pub(crate) use nvrtc::{Arch, Binary};
pub use source::Source;

/// Compiles `source` with no cache and no GPU. `names` are C++ expressions, such as
/// `copy<float, 4>`, to instantiate; an `extern "C"` kernel needs none.
pub(crate) fn compile(
    source: &Source,
    names: &[String],
    arch: Arch,
) -> Result<Binary, KernelError> {
    nvrtc::Nvrtc::get()?.compile(source, names, arch)
}
