//! Layouts.

mod plan;
mod region;

pub use plan::{Walk, simplify};
pub use region::{ByteStrides, Region, span};
