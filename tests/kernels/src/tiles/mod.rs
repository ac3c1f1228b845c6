//! Tile kernels.

#![forbid(unsafe_code)]

mod layers;

pub use layers::*;
