//! Kernels in Rust, which run on a GPU or on the CPU.
//!
//! [`#[kernel]`](macro@crate::kernel) turns a function into a type with a function `launch`. Host
//! views run it on the CPU, and device views on their GPU.
//!
//! ```
//! use tenspan::kernel::Slot;
//! use tenspan::{Tensor, View, kernel, shape};
//!
//! #[kernel]
//! fn saxpy(a: f32, x: View<f32, shape![3]>, mut y: Slot<f32, shape![3]>) {
//!     *y += a * x[y.index()];
//! }
//!
//! let (x, mut y) = (Tensor::vector([1.0, 2.0, 3.0]), Tensor::vector([0.5; 3]));
//! saxpy::launch(2.0, x.view(), y.view_mut())?;
//! assert_eq!(y.as_slice(), [2.5, 4.5, 6.5]);
//! # Ok::<(), tenspan::Error>(())
//! ```
//!
//! The parameters decide what kind of kernel it is:
//!
//! - With a [`Slot`], a [`Row`] or an [`Item`], the body runs once for each index.
//! - With an [`OutTile`], an [`InTile`] or their kin, it runs once for each [`Tile`].
//! - An `unsafe fn` runs on a [`Grid`], which is the first argument of its `unsafe` launch.
//!
//! The manual's page `rust-kernels.md` has the table of all parameters.

// Without `std` and without a GPU, kernels compile but nothing runs them.
#![cfg_attr(not(feature = "std"), allow(dead_code))]

mod atomic;
#[cfg(not(target_arch = "nvptx64"))]
mod cpu;
mod entry;
mod grid;
mod instance;
mod launch;
mod math;
#[cfg(target_arch = "nvptx64")]
pub(crate) mod nvptx;
mod parameter;
mod print;
mod reduce;
mod role;
mod shared;
mod signature;
mod slot;
mod thread;
mod tile;
mod total;
#[cfg(target_arch = "nvptx64")]
mod unroll;
mod views;
mod work;

pub use atomic::{Atomic, AtomicNumber};
#[cfg(not(target_arch = "nvptx64"))]
use cpu as target;
pub use grid::Grid;
pub use launch::Launch;
pub use math::Math;
#[cfg(target_arch = "nvptx64")]
use nvptx as target;
pub use parameter::Parameter;
pub use print::print_line;
pub use reduce::Numbers;
pub use shared::{DynShared, Shared};
pub use slot::{Item, Own, Row, Slot};
pub use thread::{Thread, WARP};
pub use tile::{Block, Factor, Prefetched, Staged, Tile, TileAtomics, TileOperand};
pub use tile::{InColumns, InRows, InTile, OutColumns, OutRows, OutTile, Part};
pub use total::Total;
pub use views::Atomics;

/// What `#[kernel]` and the GPU's launcher use.
pub(crate) mod backend {
    pub use super::entry::Entry;
    pub use super::instance::{Instance, SpellDim, SpellElement, SpellLayout, SpellShape};
    pub use super::instance::{TypeArgument, entry_of};
    pub use super::launch::{Call, Summing, launch};
    #[cfg(target_arch = "nvptx64")]
    pub use super::nvptx::enter;
    pub use super::parameter::{Address, Parameters, Site};
}
