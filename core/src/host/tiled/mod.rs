//! Large expressions and reductions, cut into tiles that fit in a cache.
//!
//! The loops of an expression read and write only packed runs. Whatever is not packed along the
//! run is first moved, a tile at a time, to scratch memory on the stack. So only those loops are
//! compiled for each expression, and everything else here once.

mod assign;
mod feed;
mod grid;
mod reduce;
mod traffic;

pub use assign::assign;
pub use feed::{MAX_ELEMENT, count_into};
pub use grid::{Grid, Order, Tile};
pub use reduce::reduce;
pub use traffic::Prefetcher;
