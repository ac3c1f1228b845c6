//! Tiles: small tensors that the threads of a block hold and work on together.
//!
//! The files here are the typed API. `gpu` and `cpu` have the same functions beneath it.
//!
//! # Why the threads of a block stay in step
//!
//! The GPU's code has barriers and shuffles, so it needs all threads of a block to make the same
//! calls. They do, because each value that the body can branch on is the same in all of them:
//!
//! 1. Its parameters are elements, views that nothing writes, and the types of this module, whose
//!    methods give nothing but tiles and the block's position. `Role` refuses all others.
//! 2. A value leaves a tile only through `item`, which all threads read from one place, or as the
//!    argument of a closure.
//! 3. Such a closure is `Copy + 'static`, so it holds no cell, no atomic, no view, no tile and no
//!    `Block`. It can neither start tile work nor leave a value where the body would find it.
//! 4. `tenspan-build` refuses a tile kernel that can reach a writable static.

mod atomics;
mod block;
#[cfg(not(target_arch = "nvptx64"))]
mod cpu;
mod elementwise;
#[cfg(target_arch = "nvptx64")]
mod gpu;
mod part;
mod prefetched;
mod product;
mod reduce;
mod rules;
mod spread;
mod window;

use core::cell::Cell;
use core::marker::PhantomData;

pub use atomics::TileAtomics;
pub use block::Block;
#[cfg(not(target_arch = "nvptx64"))]
use cpu as target;
pub use elementwise::TileOperand;
#[cfg(target_arch = "nvptx64")]
use gpu as target;
#[cfg(target_arch = "nvptx64")]
pub(super) use gpu::{finish_copies, shuffle_xor};
pub use part::{InColumns, InRows, InTile, OutColumns, OutRows, OutTile, Part};
pub use prefetched::{Prefetched, Staged};
pub use product::Factor;
use spread::extent;
use target::Values;

use crate::shape::list::{Init, LastDim};
use crate::shape::position::{Fixed, Position};
use crate::shape::rules::{prove, remove_axis, stretch};
use crate::shape::{AxisArg, HasAxis, HasRank, Inserted, Insertion};
use crate::shape::{MinRank, RankAtMost, Removed, Transposed};
use crate::{Scalar, Shape};

/// The extents of a tile as a matrix. A tile of rank 1 is one row.
type Rows<S> = LastDim<Init<S>>;
type Columns<S> = LastDim<S>;
type ValuesOf<T, S> = Values<T, Rows<S>, Columns<S>>;

/// A small tensor of constant shape in a tile kernel: a block's registers on a GPU, and an array on
/// the CPU.
///
/// It has at most two axes, whose extents are powers of two. Its operators and methods are named
/// after those of [`Expr`](crate::Expr), and run at once. A function that takes or returns a tile
/// should be `#[inline]`, or the tile may leave the registers.
///
/// ```
/// use tenspan::kernel::{InRows, OutRows};
/// use tenspan::{kernel, prelude::*};
///
/// #[kernel]
/// fn softmax(x: InRows<f32, shape![_, _], shape![256]>, out: OutRows<f32, shape![_, _], shape![256]>) {
///     let x = x.load(f32::NEG_INFINITY);
///     let e = (x - x.max(Last)).exp();
///     out.store(e / e.sum(Last));
/// }
///
/// let (x, mut y) = (Tensor::full((2, 4), 3.0)?, Tensor::zeros((2, 4))?);
/// softmax::launch(x.view(), y.view_mut())?;
/// assert_eq!(y.as_slice(), [0.25; 8]);
/// # Ok::<(), tenspan::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "an operation gives a new tile, and changes none"]
pub struct Tile<'k, T: Scalar, S: Shape> {
    values: ValuesOf<T, S>,
    block: InBlock<'k>,
}

/// Keeps a value inside its block's body, and out of closures that run for each element.
type InBlock<'k> = PhantomData<&'k Cell<()>>;

/// Other crates cannot make one, so they cannot call a hidden method that gives a thread's own values.
pub struct Inside;

impl<'k, T: Scalar, S: Shape> Tile<'k, T, S> {
    #[inline(always)]
    fn new(values: ValuesOf<T, S>) -> Self {
        Self { values, block: PhantomData }
    }

    /// The one value of a tile of rank 0, such as a reduction over `..` gives.
    #[inline(always)]
    pub fn item(self) -> T
    where
        S: HasRank<0>,
    {
        self.values.first()
    }

    /// Exchanges the two axes. On a GPU the values go through shared memory.
    #[inline(always)]
    pub fn transpose(self) -> Tile<'k, T, Transposed<S>>
    where
        S: MinRank<2>,
    {
        const { prove(rules::tile::<Transposed<S>>()) };
        Tile::new(self.values.turned())
    }

    /// Adds an axis of extent [`Unit`](crate::Unit). With `Last`, a vector becomes a column.
    #[inline(always)]
    pub fn insert_axis<A: AxisArg>(self, _axis: A) -> Tile<'k, T, Inserted<S, A::Key>>
    where
        S: Insertion<A::Key, At: Fixed>,
    {
        const { prove(rules::tile::<Inserted<S, A::Key>>()) };
        self.as_line()
    }

    /// Removes an axis of extent 1, such as a reduction with `Keep` leaves.
    #[inline(always)]
    pub fn remove_axis<A: AxisArg, P>(self, _axis: A) -> Tile<'k, T, Removed<S, A::Key, P>>
    where
        S: HasAxis<A::Key, P, At: Fixed>,
    {
        const { prove(remove_axis(S::OUTLINE, S::At::INDEX)) };
        self.as_line()
    }

    /// The values of one row or column, as another.
    #[inline(always)]
    fn as_line<To: Shape>(self) -> Tile<'k, T, To> {
        Tile::new(if const { extent::<Rows<S>>() == extent::<Rows<To>>() } {
            self.values.stretched()
        } else {
            self.values.turned()
        })
    }

    /// Repeats the values to fill `shape`: missing axes and any extent of 1 stretch.
    #[inline(always)]
    pub fn broadcast<To: Shape>(self, _shape: To) -> Tile<'k, T, To>
    where
        S: RankAtMost<To>,
    {
        const { prove(rules::first(rules::tile::<To>(), stretch(S::OUTLINE, To::OUTLINE))) };
        Tile::new(self.values.stretched())
    }
}
