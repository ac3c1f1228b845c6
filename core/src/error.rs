//! What can go wrong at run time.

use crate::element::DType;
use crate::shape::Extents;

/// The result of an operation that checks something at run time.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// A failed operation. In each variant `op` names the operation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// Two shapes that had to agree do not.
    #[error("{op}: shapes {left} and {right} do not match")]
    ShapeMismatch { op: &'static str, left: Extents, right: Extents },

    /// Two shapes would agree only if an extent that happens to be 1 were stretched.
    #[error(
        "{op}: shapes {left} and {right} do not match; an extent of 1 stretches only if it is \
         `Unit`, so call `try_broadcast` with the full shape"
    )]
    NoStretch { op: &'static str, left: Extents, right: Extents },

    /// A shape does not hold the number of elements that there are.
    #[error("{op}: shape {shape} needs {needed} elements, but there are {actual}")]
    Length { op: &'static str, shape: Extents, needed: usize, actual: usize },

    /// A tensor has another element type than the one asked for.
    #[error("{op}: expected elements of type {expected}, found {actual}")]
    DTypeMismatch { op: &'static str, expected: DType, actual: DType },

    /// An index lies outside a shape.
    #[error("{op}: index {index} is out of range for axis {axis} of shape {shape}")]
    Index { op: &'static str, index: i128, axis: usize, shape: Extents },

    /// A reduction with no identity met no element.
    #[error("{op}: shape {shape} has no element to choose from on the reduced axes")]
    EmptyReduction { op: &'static str, shape: Extents },

    /// A size does not fit in `isize`.
    #[error("{op}: the size of shape {shape} with {element_size}-byte elements overflows")]
    Overflow { op: &'static str, shape: Extents, element_size: usize },

    /// An address or a stride is no multiple of the element's alignment.
    #[error("{op}: address or stride {value:#x} is not aligned to {align} bytes")]
    Misaligned { op: &'static str, value: usize, align: usize },

    /// The memory space has no room.
    #[error("{op}: out of {memory} memory for {bytes} bytes")]
    OutOfMemory { op: &'static str, memory: &'static str, bytes: usize },

    /// A launch is beyond a limit of CUDA, of the GPU or of the kernel.
    #[error("{op}: {value} {what}, but the limits are {least} to {most}")]
    Grid { op: &'static str, what: &'static str, value: usize, least: usize, most: usize },

    /// An error of a back end, such as `tenspan_cuda::CudaError`. Downcast it to learn more.
    #[cfg(feature = "alloc")]
    #[error(transparent)]
    Backend(alloc::boxed::Box<dyn core::error::Error + Send + Sync>),
}
