//! Shapes.

mod extents;

pub use extents::{Extents, MAX_RANK};
