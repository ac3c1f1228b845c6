//! Expressions, reductions and the host's loops.

mod assign;
mod expr;
mod host;
mod join;
mod lazy;
pub mod lower;
mod node;
mod operators;
pub mod reduce;
mod run;
pub mod space;

pub use expr::Expr;
pub use join::{Parts, concat, stack};
pub use lazy::{Lazy, Operand};
