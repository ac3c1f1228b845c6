//! The host's numeric operations, held against naive loops.

mod accuracy;
mod algorithms;
mod allocation;
mod byte_floats;
mod edges;
mod einsum;
mod elementwise;
mod functions;
mod fused;
mod generic;
mod operands;
mod products;
mod reductions;
mod rows;
mod sample;
