//! Tensors with element type, shape, layout and memory space in the type.
//!
//! ```
//! use tenspan::prelude::*;
//!
//! dim!(Batch);
//! let pictures = Tensor::<u8, _>::zeros(extents![Batch(8), 32, 32, 3])?;
//! let mean = Inline::vector([124.0f32, 116.0, 104.0]);
//!
//! // One pass over memory. A `mean` of 4 values would not compile.
//! let batch: Tensor<f16, shape![Batch, 3, 32, 32]> =
//!     (pictures.cast::<f32>() - &mean).permute(axes![0, 3, 1, 2]).cast().eval()?;
//! assert_eq!(batch[[7, 2, 0, 0]].to_f32(), -104.0);
//! # Ok::<(), tenspan::Error>(())
//! ```
//!
//! | to | see |
//! |---|---|
//! | own elements | [`Tensor`], and [`Inline`] with no allocator |
//! | slice, permute, reshape and index | [`View`] and [`ViewMut`], whose methods are under [`Span`] |
//! | compute and reduce | [`Expr`] |
//! | multiply, invert and solve small matrices | [`small`] |
//! | scan, sort, index and pad | [`Scanning`], [`Sorting`], [`Taking`], [`Rearranging`] and their kin |
//! | write shapes, and rules about them | [`shape!`], [`extents!`], [`dim!`] and [`mod@shape`] |
//! | hold structs | [`trait@Element`] |
//! | make tensors in any memory | [`Machine`] |
//! | choose the element type at run time | [`dynamic`] |
//! | write GPU kernels in Rust | [`mod@kernel`] |
//! | put tensors on a GPU | the crate `tenspan-cuda` |
//!
//! The crate is `no_std` without its default features, `std`, `derive` and `npy`; `alloc` alone adds
//! the heap. `rayon` spreads large host work over threads, and each file format and each crate that
//! tenspan converts to has a feature of its name.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_unadjusted, asm_experimental_arch, core_float_math, link_llvm_intrinsics),
    feature(portable_simd, stdarch_nvptx),
    allow(internal_features)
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
#[cfg(feature = "alloc")]
mod heap;
mod host;
mod interop;
pub mod kernel;
mod layout;
mod machine;
mod memory;
mod ops;
mod place;
mod program;
mod seal;
pub mod shape;
pub mod small;
mod structs;
mod tensor;
mod view;

pub use element::{
    ArrayType, Bits, DType, Element, Field, FieldType, Float, Integer, Mask, Number, Scalar,
    StructType,
};
pub use error::{Error, ErrorExtents, Rejected, Result};
pub use half::{bf16, f16};
#[cfg(feature = "dlpack")]
pub use interop::dlpack;
#[cfg(feature = "npy")]
pub use interop::npy;
#[cfg(feature = "npz")]
pub use interop::npz;
#[cfg(feature = "safetensors")]
pub use interop::safetensors;
#[cfg(feature = "serde")]
pub use interop::serde;
pub use layout::{
    ColMajor, IsRowMajor, Layout, NamedLayout, Pitched, RowMajor, Strided, const_strides,
};
pub use machine::Machine;
pub use memory::{Host, Memory, OnHost};
pub use microfloat::{f8e4m3fn, f8e5m2};
pub use ops::reduce::{Cumulative, Over, Reducer, SegmentReducer, reducers as reduce};
pub use ops::space::Space;
pub use ops::{Compressing, Generating, Rearranging, Scanning, Searching, Segmenting, Taking};
#[cfg(feature = "alloc")]
pub use ops::{Counting, Order, Sorting};
pub use ops::{Expr, IntoExpr, Lazy, Operand, Parts, Threshold, concat, stack};
pub use ops::{Margin, Margins, Pad, Scan, Side};
pub use place::{MemoryKind, Place, Role, Strategy};
pub use shape::{Axis, Const, Dim, Extents, Keep, Last, MAX_RANK, Shape, Unit};
pub use tensor::{Inline, Tensor};
#[cfg(feature = "derive")]
pub use tenspan_macros::{Element, Tensors, kernel};
pub use view::{Access, IntoView, IntoViewMut, Span, View, ViewMut, iter};

/// What most programs need: `use tenspan::prelude::*`.
pub mod prelude {
    #[cfg(feature = "derive")]
    pub use crate::Tensors;
    #[cfg(all(feature = "alloc", feature = "derive"))]
    pub use crate::einsum;
    pub use crate::{
        Axis, ColMajor, Const, Dim, Element, Expr, Float, Host, Inline, Keep, Last, Layout,
        Machine, Mask, Number, Pitched, RowMajor, Scalar, Shape, Space, Strided, Tensor, Threshold,
        Unit, View, ViewMut, axes, bf16, dim, extents, f16, shape, shape_assert,
    };
    pub use crate::{
        Compressing as _, Generating as _, Rearranging as _, Scanning as _, Searching as _,
        Segmenting as _, Taking as _,
    };
    #[cfg(feature = "alloc")]
    pub use crate::{Counting as _, Sorting as _};
}

/// The interface between tenspan's own crates. It is not part of the public API.
#[doc(hidden)]
pub mod backend {
    pub use crate::element::{Class, Form, ScalarType, dtype_rows, for_each_dtype};
    pub use crate::element::{bytes_of, padding_after};
    #[cfg(feature = "dlpack")]
    pub use crate::interop::dlpack::export::Held;
    pub use crate::kernel::backend::*;
    pub use crate::layout::check::{packed_size, pitched_block, same_steps};
    pub use crate::layout::{ByteStrides, Geometry, Offsets, Region, Walk, simplify, span};
    pub use crate::machine::Sealed as SealedMachine;
    pub use crate::memory::Contents;
    pub use crate::ops::map::{Function, FunctionRow};
    pub use crate::ops::reduce::{SUM, twins};
    pub use crate::program::{
        Algorithm, AxisMap, AxisSet, Border, Bounds, Id, Input, Job, Lookup, Op, Request, Source,
        Stages, Target, Twin, ValueSet, Work,
    };
    pub use crate::shape::message::{Message, Part, repeated};
    pub use crate::view::format::values as write_values;

    /// What `einsum!` calls.
    #[cfg(all(feature = "alloc", feature = "derive"))]
    pub mod einsum {
        pub use crate::ops::einsum::*;
    }

    /// What `#[derive(Tensors)]` implements.
    #[cfg(feature = "alloc")]
    pub mod structs {
        pub use crate::structs::*;
    }
}
