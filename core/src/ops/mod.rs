//! Expressions, reductions and the host's loops.

mod assign;
mod expr;
mod join;
mod lazy;
pub mod lower;
mod matmul;
mod node;
mod operators;
pub mod reduce;
mod rows;
mod run;
pub mod space;
mod threshold;

pub use expr::Expr;
pub use join::{Parts, concat, stack};
pub use lazy::{Lazy, Operand};
pub use threshold::Threshold;
