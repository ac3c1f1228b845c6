//! DLPack 1.x and its legacy struct, through which libraries share tensors. Needs the feature
//! `dlpack`. Nothing here copies an element.
//!
//! ```
//! use tenspan::dlpack::{self, Export};
//! use tenspan::prelude::*;
//!
//! let export = Export::new(Tensor::matrix([[1.0f32, 2.0], [3.0, 4.0]]))?;
//! // SAFETY: host memory needs no stream, and this is the only consumer.
//! let imported = unsafe { dlpack::import(export.versioned(None)?) }?;
//! let typed: View<f32, shape![_, 2], Strided> = imported.view().typed()?;
//! assert_eq!(typed[[1, 0]], 3.0);
//! # Ok::<(), tenspan::Error>(())
//! ```
//!
//! [`Export`] takes tensors of any memory. Device memory comes in through `tenspan_cuda::dlpack`.

mod abi;
mod claim;
pub(crate) mod export;
mod managed;

use std::boxed::Box;

pub use export::{Export, Exportable};
pub use managed::Managed;

use crate::dynamic::{DynShared, DynTensor};
use crate::{Error, Result};

/// Takes a tensor in host memory, pinned or not, for reading.
///
/// The producer's deleter runs when the last handle is dropped, or at once on failure.
///
/// # Errors
///
/// If the memory is a device's, the type is no element, the rank is above 8, a size overflows or an
/// element is misaligned. Also if a live [`import_mut`] covers some of the same addresses.
///
/// # Safety
///
/// The elements are initialised, and no code but another import writes them while the result lives.
pub unsafe fn import(managed: Managed) -> Result<DynShared> {
    // SAFETY: the caller's promise.
    unsafe { on_host("dlpack::import", managed, false) }
}

/// Takes a tensor in host memory for reading and writing.
///
/// # Errors
///
/// As for [`import`]. Also if the tensor is flagged read-only, may overlap itself, or shares a range
/// of addresses with any live import.
///
/// # Safety
///
/// The elements are initialised, and no code but another import uses them while the result lives.
/// The producer of a legacy struct, which has no flag, allows writing.
pub unsafe fn import_mut(managed: Managed) -> Result<DynTensor> {
    // SAFETY: the caller's promise.
    unsafe { on_host("dlpack::import_mut", managed, true) }?.try_unshare().map_err(Error::from)
}

/// # Safety
///
/// As for [`import`] or [`import_mut`].
unsafe fn on_host(op: &'static str, managed: Managed, writable: bool) -> Result<DynShared> {
    let (region, owner) = managed.claim(op, &[abi::CPU, abi::CUDA_HOST], writable)?;
    // SAFETY: `owner` keeps the host memory alive and other imports off it, and the caller rules out
    // all other code.
    unsafe { DynShared::from_foreign(op, region, Box::new(owner), writable) }
}
