//! The algebra of small tensors of constant shape.
//!
//! These are methods and operators of [`Inline`] that take values and give values. They need no
//! allocator, work inside kernels, and return no `Result`.
//!
//! ```
//! use tenspan::small::{Matrix, Vector};
//!
//! let a = Matrix::new([[4.0f32, 1.0], [2.0, 3.0]]);
//! let b = a.product(Vector::new([1.0, 2.0])) * 2.0;
//! assert_eq!(a.solve(b), Some(Vector::new([2.0, 4.0])));
//! assert_eq!((a - a).inverse(), None);
//! ```

// Constant trip counts and plain indices are what lets the compiler keep a matrix in registers.
#![allow(clippy::needless_range_loop)]

mod arguments;
mod blocks;
mod cholesky;
mod lu;
#[cfg(feature = "mint-0_5")]
mod mint;
#[cfg(feature = "nalgebra-0_35")]
mod nalgebra;
mod operators;
mod products;
mod scalars;
mod square;
mod triangular;
mod vectors;

pub use arguments::{AsInline, HasRows, Scale};
pub use cholesky::Cholesky;
pub use lu::Lu;

use crate::{Const, Inline};

/// An [`Inline`] tensor of `N` elements.
pub type Vector<T, const N: usize> = Inline<T, (Const<N>,)>;

/// An [`Inline`] tensor of `ROWS` rows and `COLUMNS` columns.
pub type Matrix<T, const ROWS: usize, const COLUMNS: usize> =
    Inline<T, (Const<ROWS>, Const<COLUMNS>)>;
