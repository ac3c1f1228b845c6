//! Shapes: their extents, their axes, and the relations between them.
//!
//! A shape is a tuple of up to eight [`Dim`]s. [`shape!`](crate::shape!) writes its type and
//! [`extents!`](crate::extents!) its value. The traits here are the bounds of tenspan's own
//! operations, and other crates state their rules with them and with
//! [`shape_assert!`](crate::shape_assert!).

mod axis;
pub(crate) mod computed;
mod decoy;
mod dim;
mod extents;
mod fixed;
pub(crate) mod indices;
mod infer;
pub(crate) mod list;
mod macros;
pub(crate) mod message;
mod operands;
mod outline;
mod permute;
pub(crate) mod position;
mod rank;
mod reduce;
mod relation;
pub(crate) mod rules;
mod tuple;

pub use axis::{Axis, AxisArg, DimAt, DynAxis, HasAxis, Inserted, Insertion, Keep, Last};
pub use axis::{Removed, Replaced, Resized};
pub use computed::{Computed, Difference, Product, Quotient, Remainder, Sum};
pub use dim::{Const, Dim, Name, Unit};
pub(crate) use extents::each_axis;
pub use extents::{Extents, MAX_RANK};
pub use fixed::ConstShape;
pub use infer::{Infer, ShapeArg};
pub use operands::{MatMul, SameRows, WithRows};
pub use outline::Outline;
pub use permute::{Permutation, Permute, Transposed};
pub use rank::{HasRank, HasRoom, MinRank, RankAtMost, SameRank};
pub use reduce::{KeepAxes, Reduce};
pub use relation::{Broadcast, BroadcastTo, Concat, IntoShape, SameDim, SameOffAxis, SameShape};
pub use tuple::{IndexOf, Shape};
