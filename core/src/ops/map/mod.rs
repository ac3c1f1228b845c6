//! The operations with one result for each index.

mod function;
mod helpers;
mod operators;
mod philox;
mod steps;
mod table;
mod threshold;

pub use function::{Call, CallWithCount, Function, FunctionRow, Kind, kinds};
pub use philox::Philox;
pub use steps::{Convert, Mapping, Zipping};
pub(crate) use table::function_rows;
pub use threshold::Threshold;
