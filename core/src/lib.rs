//! Tensors with element type, shape, layout and memory space in the type.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;
// The macros name this crate by its usual name, in its own tests too.
extern crate self as tenspan;

mod element;
mod error;
pub mod kernel;
mod layout;
mod memory;
mod ops;
mod place;
pub mod shape;

pub use element::{
    ArrayType, Bits, DType, Element, Field, FieldType, Float, Integer, Mask, Number, Scalar,
    StructType,
};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use memory::{Host, Memory};
pub use ops::space::{Reducer, Space};
pub use place::{MemoryKind, Place, Role, Strategy};
pub use shape::{Extents, MAX_RANK};
#[cfg(feature = "derive")]
pub use tenspan_macros::Element;

/// The interface between tenspan's own crates. It is not part of the public API.
#[doc(hidden)]
pub mod backend {
    pub use crate::element::{Arithmetic, BinaryOp, Comparison, UnaryOp, bytes_of, padding_after};
    pub use crate::layout::{ByteStrides, Region, Walk, simplify, span};
    pub use crate::memory::Contents;
    pub use crate::ops::lower::{AxisMap, Input, Lowering, MAX_INPUTS, Node, Step};
    pub use crate::ops::space::Reduction;
}
