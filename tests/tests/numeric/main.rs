//! The host's numeric operations, held against naive loops.

mod allocation;
mod edges;
mod elementwise;
mod generic;
mod products;
mod reductions;
mod rows;
mod sample;
