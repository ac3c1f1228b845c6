//! Your own kernels: CUDA C++ compiled at run time, or prebuilt code, behind a Rust signature.
//!
//! Start at [`Kernel`]. Kernels written in Rust are in [`mod@tenspan::kernel`], and launch on
//! device views with nothing from this module.

mod arch;
mod cpp;
mod declared;
mod disk;
mod image;
mod key;
mod launch;
mod module;
mod nvrtc;
mod program;
mod ptx;
mod rust;
mod signature;
mod source;
mod typed;
mod written;

pub(crate) use arch::Arch;
pub(crate) use module::Module;
pub(crate) use nvrtc::Binary;
pub use program::HEADER;
pub use signature::{Argument, Arguments, In, Out, Parameter, Ptr, Signature, Size};
pub use source::Source;
pub use tenspan::kernel::Grid;
pub use typed::Kernel;

pub(crate) use crate::driver::FunctionHandle as Function;
pub use crate::error::KernelError;

/// Compiles `source` with no cache and no GPU. `names` are C++ expressions, such as
/// `copy<float, 4>`, to instantiate; an `extern "C"` kernel needs none.
pub(crate) fn compile(
    source: &Source,
    names: &[String],
    arch: Arch,
) -> Result<Binary, KernelError> {
    nvrtc::Nvrtc::get()?.compile(source, names, arch)
}
