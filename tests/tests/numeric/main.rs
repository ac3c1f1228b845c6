//! The host's numeric operations, held against naive loops.

mod accuracy;
mod allocation;
mod edges;
mod elementwise;
mod functions;
mod fused;
mod generic;
mod products;
mod reductions;
mod rows;
mod sample;
