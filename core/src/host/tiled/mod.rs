//! Large expressions and reductions, cut into tiles that fit in a cache.
//!
//! The loops of an expression read and write only packed runs. Whatever is not packed along the
//! run is first moved, a tile at a time, to scratch memory on the stack. So only those loops are
//! compiled for each expression, and everything else here once.

mod assign;
mod columns;
mod feed;
mod fold;
mod grid;
mod pick;
mod program;
mod reduce;
mod rows;
mod threads;
mod traffic;

pub use assign::assign;
pub use feed::MAX_ELEMENT;
pub use fold::Folder;
pub use program::Program;
pub use reduce::reduce;
