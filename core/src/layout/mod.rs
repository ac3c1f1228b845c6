//! How indices map to bytes.

pub(crate) mod check;
mod geometry;
mod kinds;
mod offsets;
mod plan;
mod region;

pub use geometry::Geometry;
pub use kinds::{
    ColMajor, IsRowMajor, Layout, NamedLayout, Pitched, RowMajor, Strided, const_strides,
};
pub(crate) use kinds::{Derived, Kind, Narrowed, Regrouped, StridesOf, Without};
pub use offsets::Offsets;
pub use plan::{Walk, simplify};
pub use region::{ByteStrides, Region, span};
