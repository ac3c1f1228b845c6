//! The thin layer over the CUDA driver.
//!
//! Each call is declared once, with [`calls!`]. With the feature `cust`, that crate links the
//! driver. Without it, the driver is loaded at the first call.

mod context;
mod entry;
mod graph;
pub(crate) mod memory;
mod module;
mod shortage;
mod status;
mod stream;
pub(crate) mod sys;

pub(crate) use context::{Bound, Context, Properties, device_count, version};
#[cfg(not(feature = "cust"))]
pub(crate) use entry::Symbol;
pub(crate) use entry::{absence, entry};
pub(crate) use graph::{GraphHandle, Recording, Relaxed};
pub(crate) use module::{FunctionHandle, ModuleHandle};
pub(crate) use shortage::{Reclaim, reclaim, reclaimable};
pub(crate) use status::{DriverError, DriverResult, calls};
pub(crate) use stream::{EventHandle, RawStream, StreamHandle};
