//! Copies between any two memories and layouts.

mod pageable;
mod plan;
mod ring;
mod route;

pub(crate) use plan::Side;
pub(crate) use route::{copy, on_host};
