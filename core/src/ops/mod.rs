//! Expressions, reductions and the host's loops.

mod host;
pub mod lower;
pub mod space;
