//! The thin layer over the CUDA driver, and the only user of `cust`.
//!
//! `cust` links the driver and gives its types and device queries. Its `CUresult` is a Rust enum
//! that lacks newer codes, so calls that can meet such a code are declared again with [`calls!`].

mod context;
mod graph;
pub(crate) mod memory;
mod module;
mod status;
mod stream;

pub(crate) use context::{Bound, Context, Properties, device_count};
pub(crate) use graph::{GraphHandle, Recording};
pub(crate) use module::{FunctionHandle, ModuleHandle};
pub(crate) use status::{DriverError, DriverResult, calls};
pub(crate) use stream::{EventHandle, RawStream, StreamHandle};
