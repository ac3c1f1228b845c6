//! The typed operations, with a file or a folder for each family.

mod assign;
mod expr;
mod index;
mod join;
mod lazy;
pub mod map;
mod matmul;
pub mod node;
mod owned;
pub mod packed;
pub mod reduce;
pub mod run;
pub mod space;
mod stored;

pub use expr::Expr;
pub use join::{Parts, concat, stack};
pub use lazy::{Lazy, Operand};
pub use map::Threshold;
pub use stored::IntoExpr;
