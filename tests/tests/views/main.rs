//! Views as a downstream crate sees them.

mod chains;
mod edges;
mod expressions;
mod printing;
mod promises;
mod typed;
