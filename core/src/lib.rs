//! Tensors with element type, shape, layout and memory space in the type.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(asm_experimental_arch, core_float_math, stdarch_nvptx)
)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;
// The macros name this crate by its usual name, in its own tests too.
extern crate self as tenspan;

mod choice;
#[cfg(feature = "alloc")]
pub mod dynamic;
mod element;
mod error;
pub mod kernel;
mod layout;
mod memory;
mod ops;
mod place;
mod seal;
pub mod shape;
mod tensor;
mod view;

pub use element::{
    ArrayType, Bits, DType, Element, Field, FieldType, Float, Integer, Mask, Number, Scalar,
    StructType,
};
pub use error::{Error, Rejected, Result};
pub use half::{bf16, f16};
pub use layout::{
    ColMajor, IsRowMajor, Layout, NamedLayout, Pitched, RowMajor, Strided, const_strides,
};
pub use memory::{Host, Memory, OnHost};
pub use ops::space::{Reducer, Space};
pub use ops::{Expr, Lazy, Operand, Parts, concat, reduce, stack};
pub use place::{MemoryKind, Place, Role, Strategy};
pub use shape::{Axis, Const, Dim, Extents, Keep, Last, MAX_RANK, Shape, Unit};
pub use tensor::{Inline, Tensor};
#[cfg(feature = "derive")]
pub use tenspan_macros::{Element, kernel};
pub use view::{Access, IntoView, IntoViewMut, Span, View, ViewMut, iter};

/// What most programs need: `use tenspan::prelude::*`.
pub mod prelude {
    pub use crate::{
        Axis, ColMajor, Const, Dim, Element, Expr, Float, Host, Inline, Keep, Last, Layout, Mask,
        Number, Pitched, RowMajor, Scalar, Shape, Space, Strided, Tensor, Unit, View, ViewMut,
        axes, bf16, dim, extents, f16, shape, shape_assert,
    };
}

/// The interface between tenspan's own crates. It is not part of the public API.
#[doc(hidden)]
pub mod backend {
    pub use crate::element::{Arithmetic, BinaryOp, Comparison, UnaryOp, bytes_of, padding_after};
    pub use crate::kernel::backend::*;
    pub use crate::layout::check::{packed_size, same_steps};
    pub use crate::layout::{ByteStrides, Geometry, Offsets, Region, Walk, simplify, span};
    pub use crate::memory::Contents;
    pub use crate::ops::lower::{AxisMap, Input, Lowering, MAX_INPUTS, Node, Step};
    pub use crate::ops::space::Reduction;
    pub use crate::shape::message::{Message, Part, repeated};
    pub use crate::view::format::values as write_values;
}
