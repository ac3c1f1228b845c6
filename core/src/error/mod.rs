//! What can go wrong at run time.

mod extents;

pub use extents::ErrorExtents;

use crate::element::DType;
use crate::shape::{Extents, MAX_RANK};

/// The result of an operation that checks something at run time.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// A failed operation. In each variant `op` names the operation.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// Two shapes that had to agree do not.
    #[error("{op}: shapes {left} and {right} do not match")]
    ShapeMismatch { op: &'static str, left: ErrorExtents, right: ErrorExtents },

    /// Two shapes would agree only if an extent that happens to be 1 were stretched.
    #[error(
        "{op}: shapes {left} and {right} do not match; an extent of 1 stretches only if it is \
         `Unit`, so call `try_broadcast` with the full shape"
    )]
    NoStretch { op: &'static str, left: ErrorExtents, right: ErrorExtents },

    /// The columns of a matrix product's left operand are not the rows of its right one.
    #[error("{op}: cannot multiply shape {left} by {right}: the inner extents differ")]
    InnerExtent { op: &'static str, left: ErrorExtents, right: ErrorExtents },

    /// Two axes with the same letter in `einsum!` have other extents.
    #[error("einsum: the letter `{letter}` stands for both {left} and {right}")]
    Letter { letter: char, left: usize, right: usize },

    /// A shape does not hold the number of elements that there are.
    #[error("{op}: shape {shape} needs {needed} elements, but there are {actual}")]
    Length { op: &'static str, shape: ErrorExtents, needed: usize, actual: usize },

    /// A shape has another number of axes than the one asked for.
    #[error("{op}: expected {expected} axes, found {actual}")]
    Rank { op: &'static str, expected: usize, actual: usize },

    /// Two shapes do not hold the same number of elements.
    #[error("{op}: shapes {from} and {to} do not hold the same number of elements")]
    Reshape { op: &'static str, from: ErrorExtents, to: ErrorExtents },

    /// A shape cannot be cut into equal pieces of this size.
    #[error("{op}: shape {shape} cannot be cut into pieces of {by}")]
    Indivisible { op: &'static str, shape: ErrorExtents, by: ErrorExtents },

    /// There is no axis with this number.
    #[error("{op}: there is no axis {axis} at rank {rank}")]
    Axis { op: &'static str, axis: usize, rank: usize },

    /// An axis cannot be removed, because its extent is not 1.
    #[error("{op}: axis {axis} of shape {shape} does not have extent 1")]
    NotOne { op: &'static str, axis: usize, shape: ErrorExtents },

    /// The last axis does not have the size of the element that it is to become.
    #[error(
        "{op}: the last axis of shape {shape}, with {part_size}-byte elements, does not make an \
         element of {whole_size} bytes"
    )]
    Pack { op: &'static str, shape: ErrorExtents, part_size: usize, whole_size: usize },

    /// A list does not hold each axis once.
    #[error("{op}: {order} is not an order of {rank} axes")]
    Permutation { op: &'static str, order: ErrorExtents, rank: usize },

    /// A range lies outside an axis, or ends before it starts.
    #[error("{op}: {start}..{end} is out of range for axis {axis} of shape {shape}")]
    Range { op: &'static str, start: usize, end: usize, axis: usize, shape: ErrorExtents },

    /// A step, or the size of a window, is zero.
    #[error("{op}: the {what} on axis {axis} of shape {shape} is zero")]
    Zero { op: &'static str, what: &'static str, axis: usize, shape: ErrorExtents },

    /// Strides are not of the kind that was asked for.
    #[error("{op}: shape {shape} with byte strides {:?} is not {expected}", &strides[..shape.len()])]
    Layout {
        op: &'static str,
        shape: ErrorExtents,
        strides: [isize; MAX_RANK],
        expected: &'static str,
    },

    /// An update was given the placeholder of another update.
    #[error("{op}: the expression reads the destination of another `update`")]
    OtherDestination { op: &'static str },

    /// An operation that joins tensors was given none.
    #[error("{op}: there is no tensor to join")]
    NoParts { op: &'static str },

    /// A tensor has another element type than the one asked for.
    #[error("{op}: expected elements of type {expected}, found {actual}")]
    DTypeMismatch { op: &'static str, expected: DType, actual: DType },

    /// An index lies outside a shape.
    #[error("{op}: index {index} is out of range for axis {axis} of shape {shape}")]
    Index { op: &'static str, index: i128, axis: usize, shape: ErrorExtents },

    /// The offsets of segments do not rise.
    #[error("{op}: the offset {offset} is less than the one before it")]
    FallingOffset { op: &'static str, offset: usize },

    /// There are more values than the operation can sort together.
    #[error("{op}: {len} values are more than the limit of {limit}")]
    TooLong { op: &'static str, len: usize, limit: usize },

    /// A reduction with no identity met no element.
    #[error("{op}: shape {shape} has no element to choose from on the reduced axes")]
    EmptyReduction { op: &'static str, shape: ErrorExtents },

    /// A size does not fit in `isize`.
    #[error("{op}: the size of shape {shape} with {element_size}-byte elements overflows")]
    Overflow { op: &'static str, shape: ErrorExtents, element_size: usize },

    /// An address or a stride is no multiple of the element's alignment.
    #[error("{op}: address or stride {value:#x} is not aligned to {align} bytes")]
    Misaligned { op: &'static str, value: usize, align: usize },

    /// A pointer to a tensor that is not empty is null.
    #[error("{op}: the pointer to a tensor of shape {shape} is null")]
    Null { op: &'static str, shape: ErrorExtents },

    /// The memory space has no room. `bytes` is 0 if a driver ran short and gave no size.
    #[error(fmt = out_of_memory)]
    OutOfMemory { op: &'static str, memory: &'static str, bytes: usize },

    /// A launch is beyond a limit of CUDA, of the GPU or of the kernel.
    #[error("{op}: {value} {what}, but the limits are {least} to {most}")]
    Grid { op: &'static str, what: &'static str, value: usize, least: usize, most: usize },

    /// A Rust kernel failed on the CPU, where a GPU would trap or hang.
    #[cfg(feature = "alloc")]
    #[error("{op}: {message}")]
    Trap { op: &'static str, message: alloc::string::String },

    /// A Rust kernel was launched on a GPU, and was not compiled for one.
    #[error("{op}: {reason}")]
    NoGpuCode { op: &'static str, reason: &'static str },

    /// A shape has more axes than a tensor can have.
    #[error("{op}: {rank} axes are more than the limit of {MAX_RANK}")]
    TooManyAxes { op: &'static str, rank: usize },

    /// A row-major position lies outside a shape.
    #[error("{op}: offset {offset} is out of range for shape {shape}")]
    Offset { op: &'static str, offset: usize, shape: ErrorExtents },

    /// A packed tensor does not take the number of bytes that there are.
    #[error("{op}: {dtype} {shape} takes {needed} bytes, but there are {actual}")]
    ByteLength { op: &'static str, dtype: DType, shape: ErrorExtents, needed: usize, actual: usize },

    /// Strides lead outside the bytes that there are.
    #[error("{op}: shape {shape} reaches bytes {start}..{end}, but there are {len}")]
    Outside { op: &'static str, shape: ErrorExtents, start: i128, end: i128, len: usize },

    /// An operation does not apply to an element type.
    #[error("{op}: the element type {dtype} is not {expected}")]
    UnsupportedDType { op: &'static str, dtype: DType, expected: &'static str },

    /// No element type has this name.
    #[cfg(feature = "alloc")]
    #[error("{op}: {name:?} is not {expected}")]
    UnknownDType { op: &'static str, name: alloc::string::String, expected: &'static str },

    /// A shared tensor cannot be made writable.
    #[error("{op}: the tensor is read-only, because {reason}")]
    ReadOnly { op: &'static str, reason: &'static str },

    /// A typed tensor cannot own this imported memory.
    #[error("{op}: the memory belongs to other code; take a typed view of it, or copy it")]
    Foreign { op: &'static str },

    /// A tensor needs a name to join a set.
    #[error("{op}: the tensor has no name; call `with_name` first")]
    Unnamed { op: &'static str },

    /// A set has no tensor of this name.
    #[cfg(feature = "alloc")]
    #[error("{op}: there is no tensor named {name:?}")]
    NoTensor { op: &'static str, name: alloc::string::String },

    /// A tensor's first extent is not that of its set.
    #[cfg(feature = "alloc")]
    #[error("{op}: {name:?} has shape {shape}, but the set has {rows} rows")]
    Rows { op: &'static str, name: alloc::string::String, shape: ErrorExtents, rows: usize },

    /// A batch has no room for a request.
    #[error("{op}: {rows} more rows do not fit; {used} of {capacity} are taken")]
    BatchFull { op: &'static str, rows: usize, used: usize, capacity: usize },

    /// A file or another library does not hold the tensor that was asked for.
    #[cfg(feature = "alloc")]
    #[error("{op}: expected {expected}, found {actual}")]
    Unexpected { op: &'static str, expected: alloc::string::String, actual: alloc::string::String },

    /// Data breaks the rules of its format, or the format cannot do what was asked.
    #[cfg(feature = "alloc")]
    #[error("{op}: {reason}")]
    Format { op: &'static str, reason: alloc::string::String },

    /// A stream ended where its next array would start. Nothing in it was damaged.
    #[error("{op}: the stream has no further array")]
    EndOfStream { op: &'static str },

    /// Reading or writing failed.
    #[cfg(feature = "std")]
    #[error("{op}: {error}")]
    Io { op: &'static str, error: std::io::Error },

    /// Another error, with the file or the tensor in a file that it concerns.
    #[cfg(feature = "alloc")]
    #[error("{place}: {error}")]
    In { place: alloc::string::String, error: alloc::boxed::Box<Error> },

    /// An error of a back end, such as `tenspan_cuda::CudaError`. Downcast it to learn more.
    #[cfg(feature = "alloc")]
    #[error(transparent)]
    Backend(alloc::boxed::Box<dyn core::error::Error + Send + Sync>),
}

// From this size on, clippy warns about each function of a user's that returns the error.
#[cfg(feature = "alloc")]
static_assertions::const_assert!(size_of::<Error>() < 128);

/// The same as `Display`, since this is what `unwrap` and an error from `main` show.
impl core::fmt::Debug for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        core::fmt::Display::fmt(self, f)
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

fn out_of_memory(
    op: &&str,
    memory: &&str,
    bytes: &usize,
    f: &mut core::fmt::Formatter<'_>,
) -> core::fmt::Result {
    write!(f, "{op}: out of {memory} memory")?;
    if *bytes == 0 { Ok(()) } else { write!(f, " for {bytes} bytes") }
}

/// An [`Error`] together with the owned value that the operation did not take.
///
/// `?` turns it into an `Error` and drops the value.
#[derive(thiserror::Error)]
#[error("{error}")]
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

impl<T> core::fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.error.fmt(f)
    }
}
