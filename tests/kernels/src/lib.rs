//! Rust kernels as a user writes them: one `no_std` crate for the host and the GPU.

#![no_std]
// Only `raw` needs this.
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]

pub mod blocks;
pub mod probes;
#[cfg(target_arch = "nvptx64")]
mod raw;
pub mod safe;
