//! Kernels in Rust, which run on a GPU or on the CPU.

mod grid;

pub use grid::Grid;
