//! Files of named tensors in the safetensors format. Needs the feature `safetensors`.
//!
//! ```
//! use tenspan::prelude::*;
//! use tenspan::safetensors::{Reader, Writer};
//!
//! let (weight, bias) = (Tensor::matrix([[1.0f32, 2.0], [3.0, 4.0]]), Tensor::vector([5i64, 6]));
//! let mut file = Vec::new();
//! Writer::new().tensor("weight", &weight).tensor("bias", &bias).write(&mut file)?;
//!
//! let reader = Reader::from_bytes(&file)?;
//! let loaded: Tensor<f32, shape![_, 2]> = reader.load("weight")?;
//! assert_eq!(loaded, weight);
//! # Ok::<(), tenspan::Error>(())
//! ```
//!
//! The format holds every scalar type and `Complex<f32>`. An array element is stored as trailing
//! axes. No value is ever converted to another type.

mod index;
mod reader;
mod shard;
mod structs;
mod writer;

pub use reader::Reader;
use safetensors::Dtype;
pub use structs::{Load, Save};
pub use writer::Writer;

use super::elements::COMPLEX64;
use crate::DType;

#[cfg(target_endian = "big")]
compile_error!("the feature `safetensors` needs a little-endian target");

/// The format's own limit on the length of a header.
const MAX_HEADER: u64 = 100_000_000;

macro_rules! pairs {
    ($(($variant:ident, $ty:ty, $accumulator:ty, $stored:ident, $($names:tt)*))*) => {
        &[$((DType::$variant, Dtype::$stored),)* (COMPLEX64, Dtype::C64)]
    };
}

const DTYPES: &[(DType, Dtype)] = crate::element::dtype_rows!(Scalar => [pairs]);
