//! Rust kernels as a user writes them: one `no_std` crate for the host and the GPU.

#![no_std]

pub mod blocks;
pub mod filter;
pub mod functions;
pub mod lookups;
pub mod loops;
pub mod printing;
pub mod probes;
pub mod reductions;
pub mod safe;
pub mod tiles;
pub mod tiny;
pub mod totals;
