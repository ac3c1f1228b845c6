//! Copies between any two memories and layouts.

mod pageable;
mod plan;
mod ring;
mod route;

pub(crate) use plan::{Side, block, packed};
pub(crate) use route::{copy, on_host};
