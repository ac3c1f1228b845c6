//! What can go wrong at run time.

mod extents;
mod text;

pub use extents::ErrorExtents;

use crate::element::DType;
use crate::shape::{Extents, MAX_RANK};

/// The result of an operation that checks something at run time.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// A failed operation. In each variant `op` names the operation.
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message, in `text`, explains its fields")]
pub enum Error {
    /// Two shapes that had to agree do not.
    ShapeMismatch { op: &'static str, left: ErrorExtents, right: ErrorExtents },

    /// Two shapes would agree only if an extent that happens to be 1 were stretched.
    NoStretch { op: &'static str, left: ErrorExtents, right: ErrorExtents },

    /// The columns of a matrix product's left operand are not the rows of its right one.
    InnerExtent { op: &'static str, left: ErrorExtents, right: ErrorExtents },

    /// Two axes with the same letter in `einsum!` have other extents.
    Letter { letter: char, left: usize, right: usize },

    /// A shape does not hold the number of elements that there are.
    Length { op: &'static str, shape: ErrorExtents, needed: usize, actual: usize },

    /// A shape has another number of axes than the one asked for.
    Rank { op: &'static str, expected: usize, actual: usize },

    /// Two shapes do not hold the same number of elements.
    Reshape { op: &'static str, from: ErrorExtents, to: ErrorExtents },

    /// A shape cannot be cut into equal pieces of this size.
    Indivisible { op: &'static str, shape: ErrorExtents, by: ErrorExtents },

    /// There is no axis with this number.
    Axis { op: &'static str, axis: usize, rank: usize },

    /// An axis cannot be removed, because its extent is not 1.
    NotOne { op: &'static str, axis: usize, shape: ErrorExtents },

    /// The last axis does not have the size of the element that it is to become.
    Pack { op: &'static str, shape: ErrorExtents, part_size: usize, whole_size: usize },

    /// A list does not hold each axis once.
    Permutation { op: &'static str, order: ErrorExtents, rank: usize },

    /// A range lies outside an axis, or ends before it starts.
    Range { op: &'static str, start: usize, end: usize, axis: usize, shape: ErrorExtents },

    /// A step, or the size of a window, is zero.
    Zero { op: &'static str, what: &'static str, axis: usize, shape: ErrorExtents },

    /// Strides are not of the kind that was asked for.
    Layout {
        op: &'static str,
        shape: ErrorExtents,
        strides: [isize; MAX_RANK],
        expected: &'static str,
    },

    /// An update was given the placeholder of another update.
    OtherDestination { op: &'static str },

    /// An operation that joins tensors was given none.
    NoParts { op: &'static str },

    /// A tensor has another element type than the one asked for.
    DTypeMismatch { op: &'static str, expected: DType, actual: DType },

    /// An index lies outside a shape.
    Index { op: &'static str, index: i128, axis: usize, shape: ErrorExtents },

    /// The offsets of segments do not rise.
    FallingOffset { op: &'static str, offset: usize },

    /// There are more values than the operation can sort together.
    TooLong { op: &'static str, len: usize, limit: usize },

    /// A reduction with no identity met no element.
    EmptyReduction { op: &'static str, shape: ErrorExtents },

    /// A size does not fit in `isize`.
    Overflow { op: &'static str, shape: ErrorExtents, element_size: usize },

    /// An address or a stride is no multiple of the element's alignment.
    Misaligned { op: &'static str, value: usize, align: usize },

    /// A pointer to a tensor that is not empty is null.
    Null { op: &'static str, shape: ErrorExtents },

    /// The memory space has no room. `bytes` is 0 if a driver ran short and gave no size.
    OutOfMemory { op: &'static str, memory: &'static str, bytes: usize },

    /// A launch is beyond a limit of CUDA, of the GPU or of the kernel.
    Grid { op: &'static str, what: &'static str, value: usize, least: usize, most: usize },

    /// A Rust kernel failed on the CPU, where a GPU would trap or hang.
    #[cfg(feature = "alloc")]
    Trap { op: &'static str, message: alloc::string::String },

    /// A Rust kernel was launched on a GPU, and was not compiled for one.
    NoGpuCode { op: &'static str, reason: &'static str },

    /// A shape has more axes than a tensor can have.
    TooManyAxes { op: &'static str, rank: usize },

    /// A row-major position lies outside a shape.
    Offset { op: &'static str, offset: usize, shape: ErrorExtents },

    /// A packed tensor does not take the number of bytes that there are.
    ByteLength { op: &'static str, dtype: DType, shape: ErrorExtents, needed: usize, actual: usize },

    /// Strides lead outside the bytes that there are.
    Outside { op: &'static str, shape: ErrorExtents, start: i128, end: i128, len: usize },

    /// An operation does not apply to an element type.
    UnsupportedDType { op: &'static str, dtype: DType, expected: &'static str },

    /// No element type has this name.
    #[cfg(feature = "alloc")]
    UnknownDType { op: &'static str, name: alloc::string::String, expected: &'static str },

    /// A shared tensor cannot be made writable.
    ReadOnly { op: &'static str, reason: &'static str },

    /// A typed tensor cannot own this imported memory.
    Foreign { op: &'static str },

    /// A tensor needs a name to join a set.
    Unnamed { op: &'static str },

    /// A set has no tensor of this name.
    #[cfg(feature = "alloc")]
    NoTensor { op: &'static str, name: alloc::string::String },

    /// A tensor's first extent is not that of its set.
    #[cfg(feature = "alloc")]
    Rows { op: &'static str, name: alloc::string::String, shape: ErrorExtents, rows: usize },

    /// A batch has no room for a request.
    BatchFull { op: &'static str, rows: usize, used: usize, capacity: usize },

    /// A file or another library does not hold the tensor that was asked for.
    #[cfg(feature = "alloc")]
    Unexpected { op: &'static str, expected: alloc::string::String, actual: alloc::string::String },

    /// Data breaks the rules of its format, or the format cannot do what was asked.
    #[cfg(feature = "alloc")]
    Format { op: &'static str, reason: alloc::string::String },

    /// A stream ended where its next array would start. Nothing in it was damaged.
    EndOfStream { op: &'static str },

    /// Reading or writing failed.
    #[cfg(feature = "std")]
    Io { op: &'static str, error: std::io::Error },

    /// Another error, with the file or the tensor in a file that it concerns.
    #[cfg(feature = "alloc")]
    In { place: alloc::string::String, error: alloc::boxed::Box<Error> },

    /// An error of a back end, such as `tenspan_cuda::CudaError`. Downcast it to learn more.
    #[cfg(feature = "alloc")]
    Backend(alloc::boxed::Box<dyn core::error::Error + Send + Sync>),
}

// From this size on, clippy warns about each function of a user's that returns the error.
#[cfg(feature = "alloc")]
const _: () = assert!(size_of::<Error>() < 128);

impl core::error::Error for Error {
    fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
        // An inner error is part of the message, so only its own cause is left to tell.
        #[cfg(feature = "alloc")]
        if let Self::Backend(error) = self {
            return error.source();
        }
        None
    }
}

impl Error {
    /// The error for two shapes that do not broadcast, with a hint if NumPy's rule would take them.
    #[cold]
    pub(crate) fn mismatch(op: &'static str, left: Extents, right: Extents) -> Self {
        if left.iter().rev().zip(right.iter().rev()).all(|(&a, &b)| a == b || a == 1 || b == 1) {
            Self::NoStretch { op, left: left.into(), right: right.into() }
        } else {
            Self::ShapeMismatch { op, left: left.into(), right: right.into() }
        }
    }

    /// Panics at the caller's line.
    #[cold]
    #[track_caller]
    pub(crate) fn raise(self) -> ! {
        // On a GPU a panic is a trap, and the code that formats it would only cost registers.
        if cfg!(target_arch = "nvptx64") { panic!() } else { panic!("{self}") }
    }
}

/// An [`Error`] together with the owned value that the operation did not take.
///
/// `?` turns it into an `Error` and drops the value.
#[non_exhaustive]
pub struct Rejected<T> {
    /// What went wrong.
    pub error: Error,
    /// The value, as it was given.
    pub value: T,
}

impl<T> Rejected<T> {
    #[doc(hidden)]
    pub fn new(error: Error, value: T) -> Self {
        Self { error, value }
    }
}

impl<T> From<Rejected<T>> for Error {
    fn from(rejected: Rejected<T>) -> Self {
        rejected.error
    }
}

impl<T> core::error::Error for Rejected<T> {}

#[cfg(all(test, feature = "alloc"))]
mod tests {
    use alloc::string::ToString;
    use core::error::Error as _;

    use super::*;

    #[test]
    fn a_back_ends_error_keeps_its_message_and_its_cause() {
        let inner =
            anyhow::Error::new(Error::NoParts { op: "concat" }).context("the driver failed");
        let error = Error::Backend(inner.into());
        assert_eq!(error.to_string(), "the driver failed");
        assert_eq!(error.source().unwrap().to_string(), "concat: there is no tensor to join");
    }
}
