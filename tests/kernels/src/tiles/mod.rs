//! Tile kernels.

#![forbid(unsafe_code)]

pub mod layers;
pub mod probes;
