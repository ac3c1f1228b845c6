//! Expressions, reductions and the host's loops.

pub mod lower;
pub mod space;
