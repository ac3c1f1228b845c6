//! The typed operations, with a file or a folder for each family.

mod argument;
mod assign;
mod batches;
mod compress;
#[cfg(feature = "alloc")]
mod count;
pub mod delivery;
#[cfg(all(feature = "alloc", feature = "derive"))]
pub mod einsum;
mod expr;
mod generate;
pub mod index;
mod join;
mod lazy;
pub mod map;
mod matmul;
pub mod node;
mod owned;
pub mod packed;
mod packing;
mod pad;
mod rearrange;
pub mod reduce;
pub mod run;
mod scan;
#[cfg(feature = "alloc")]
mod scatter;
mod search;
mod segments;
#[cfg(feature = "alloc")]
mod sort;
pub mod space;
mod stored;
pub mod take;

pub use compress::Compressing;
#[cfg(feature = "alloc")]
pub use count::Counting;
pub use expr::Expr;
pub use generate::Generating;
pub use join::{Parts, concat, stack};
pub use lazy::{Lazy, Operand};
pub use map::Threshold;
pub use pad::{Margin, Margins, Pad};
pub use rearrange::Rearranging;
pub use scan::{Scan, Scanning};
pub use search::{Searching, Side};
pub use segments::Segmenting;
#[cfg(feature = "alloc")]
pub use sort::{Order, Sorting};
pub use stored::IntoExpr;
pub use take::Taking;
