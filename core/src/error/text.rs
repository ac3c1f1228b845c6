//! The message of each error.

use core::fmt;

use super::{Error, Rejected};
use crate::shape::MAX_RANK;

// A derive would add a second version of `syn` to each user's build.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShapeMismatch { op, left, right } => {
                write!(f, "{op}: shapes {left} and {right} do not match")
            }
            Self::NoStretch { op, left, right } => write!(
                f,
                "{op}: shapes {left} and {right} do not match; an extent of 1 stretches only if it is \
                 `Unit`, so call `try_broadcast` with the full shape"
            ),
            Self::InnerExtent { op, left, right } => {
                write!(f, "{op}: cannot multiply shape {left} by {right}: the inner extents differ")
            }
            Self::Letter { letter, left, right } => {
                write!(f, "einsum: the letter `{letter}` stands for both {left} and {right}")
            }
            Self::Length { op, shape, needed, actual } => {
                write!(f, "{op}: shape {shape} needs {needed} elements, but there are {actual}")
            }
            Self::Rank { op, expected, actual } => {
                write!(f, "{op}: expected {expected} axes, found {actual}")
            }
            Self::Reshape { op, from, to } => {
                write!(f, "{op}: shapes {from} and {to} do not hold the same number of elements")
            }
            Self::Indivisible { op, shape, by } => {
                write!(f, "{op}: shape {shape} cannot be cut into pieces of {by}")
            }
            Self::Axis { op, axis, rank } => {
                write!(f, "{op}: there is no axis {axis} at rank {rank}")
            }
            Self::NotOne { op, axis, shape } => {
                write!(f, "{op}: axis {axis} of shape {shape} does not have extent 1")
            }
            Self::Pack { op, shape, part_size, whole_size } => write!(
                f,
                "{op}: the last axis of shape {shape}, with {part_size}-byte elements, does not make an \
                 element of {whole_size} bytes"
            ),
            Self::Permutation { op, order, rank } => {
                write!(f, "{op}: {order} is not an order of {rank} axes")
            }
            Self::Range { op, start, end, axis, shape } => {
                write!(f, "{op}: {start}..{end} is out of range for axis {axis} of shape {shape}")
            }
            Self::Zero { op, what, axis, shape } => {
                write!(f, "{op}: the {what} on axis {axis} of shape {shape} is zero")
            }
            Self::Layout { op, shape, strides, expected } => write!(
                f,
                "{op}: shape {shape} with byte strides {:?} is not {expected}",
                &strides[..shape.len()]
            ),
            Self::OtherDestination { op } => {
                write!(f, "{op}: the expression reads the destination of another `update`")
            }
            Self::NoParts { op } => write!(f, "{op}: there is no tensor to join"),
            Self::DTypeMismatch { op, expected, actual } => {
                write!(f, "{op}: expected elements of type {expected}, found {actual}")
            }
            Self::Index { op, index, axis, shape } => {
                write!(f, "{op}: index {index} is out of range for axis {axis} of shape {shape}")
            }
            Self::FallingOffset { op, offset } => {
                write!(f, "{op}: the offset {offset} is less than the one before it")
            }
            Self::TooLong { op, len, limit } => {
                write!(f, "{op}: {len} values are more than the limit of {limit}")
            }
            Self::EmptyReduction { op, shape } => {
                write!(f, "{op}: shape {shape} has no element to choose from on the reduced axes")
            }
            Self::Overflow { op, shape, element_size } => write!(
                f,
                "{op}: the size of shape {shape} with {element_size}-byte elements overflows"
            ),
            Self::Misaligned { op, value, align } => {
                write!(f, "{op}: address or stride {value:#x} is not aligned to {align} bytes")
            }
            Self::Null { op, shape } => {
                write!(f, "{op}: the pointer to a tensor of shape {shape} is null")
            }
            Self::OutOfMemory { op, memory, bytes } => {
                write!(f, "{op}: out of {memory} memory")?;
                if *bytes == 0 { Ok(()) } else { write!(f, " for {bytes} bytes") }
            }
            Self::Grid { op, what, value, least, most } => {
                write!(f, "{op}: {value} {what}, but the limits are {least} to {most}")
            }
            #[cfg(feature = "alloc")]
            Self::Trap { op, message } => write!(f, "{op}: {message}"),
            Self::NoGpuCode { op, reason } => write!(f, "{op}: {reason}"),
            Self::TooManyAxes { op, rank } => {
                write!(f, "{op}: {rank} axes are more than the limit of {MAX_RANK}")
            }
            Self::Offset { op, offset, shape } => {
                write!(f, "{op}: offset {offset} is out of range for shape {shape}")
            }
            Self::ByteLength { op, dtype, shape, needed, actual } => {
                write!(f, "{op}: {dtype} {shape} takes {needed} bytes, but there are {actual}")
            }
            Self::Outside { op, shape, start, end, len } => {
                write!(f, "{op}: shape {shape} reaches bytes {start}..{end}, but there are {len}")
            }
            Self::UnsupportedDType { op, dtype, expected } => {
                write!(f, "{op}: the element type {dtype} is not {expected}")
            }
            #[cfg(feature = "alloc")]
            Self::UnknownDType { op, name, expected } => {
                write!(f, "{op}: {name:?} is not {expected}")
            }
            Self::ReadOnly { op, reason } => {
                write!(f, "{op}: the tensor is read-only, because {reason}")
            }
            Self::Foreign { op } => write!(
                f,
                "{op}: the memory belongs to other code; take a typed view of it, or copy it"
            ),
            Self::Unnamed { op } => {
                write!(f, "{op}: the tensor has no name; call `with_name` first")
            }
            #[cfg(feature = "alloc")]
            Self::NoTensor { op, name } => write!(f, "{op}: there is no tensor named {name:?}"),
            #[cfg(feature = "alloc")]
            Self::Rows { op, name, shape, rows } => {
                write!(f, "{op}: {name:?} has shape {shape}, but the set has {rows} rows")
            }
            Self::BatchFull { op, rows, used, capacity } => {
                write!(f, "{op}: {rows} more rows do not fit; {used} of {capacity} are taken")
            }
            #[cfg(feature = "alloc")]
            Self::Unexpected { op, expected, actual } => {
                write!(f, "{op}: expected {expected}, found {actual}")
            }
            #[cfg(feature = "alloc")]
            Self::Format { op, reason } => write!(f, "{op}: {reason}"),
            Self::EndOfStream { op } => write!(f, "{op}: the stream has no further array"),
            #[cfg(feature = "std")]
            Self::Io { op, error } => write!(f, "{op}: {error}"),
            #[cfg(feature = "alloc")]
            Self::In { place, error } => write!(f, "{place}: {error}"),
            #[cfg(feature = "alloc")]
            Self::Backend(error) => fmt::Display::fmt(error, f),
        }
    }
}

/// The same as `Display`, since this is what `unwrap` and an error from `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.error)
    }
}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}
