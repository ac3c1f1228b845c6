//! The nodes of an expression tree.
//!
//! Their types hold no shape and no layout, so the host's loops are compiled once for each formula.

mod axes;
mod leaves;
mod values;

pub use axes::{Permuted, Stretched};
pub use leaves::{Constant, Counter, Leaf, Own};
pub use values::kinds::*;
pub use values::{Binary, Cast, Compare, Map, Pair, Select, Unary, Zip};
