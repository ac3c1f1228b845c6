//! Reading and writing blocks, rows and columns.

use core::borrow::Borrow;

use super::{AsInline, Matrix, Vector};
use crate::shape::rules::{self, Verdict, prove};
use crate::shape::{ConstShape, Outline, SameRank, each_axis};
use crate::{__message as message, Const, Dim, Element, Inline, Shape};

/// A run-time start is checked when it is used.
const fn fits(whole: Outline, start: Outline, block: Outline) -> Verdict {
    let mut axis = 0;
    while axis < whole.rank() {
        let first = match start.extent(axis) {
            Some(first) => first,
            None => 0,
        };
        if let (Some(extent), Some(len)) = (whole.extent(axis), block.extent(axis))
            && first.saturating_add(len) > extent
        {
            return Some(message!(
                "a block of ",
                block,
                " at ",
                start,
                " does not fit in the shape ",
                whole
            ));
        }
        axis += 1;
    }
    None
}

/// Checks that a block of the shape `B` fits at `start`, and gives its indices in the whole.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
fn place<S: Shape, B: Shape>(whole: S, start: impl Shape) -> impl Fn(B::Index) -> S::Index {
    let (extents, first, len) = (whole.values(), start.values(), B::assume(|_| 0).values());
    let mut fits = true;
    each_axis!(axis < S::RANK => fits &= first[axis] <= extents[axis] - len[axis]);
    if !fits {
        // On a GPU a panic is a trap, and the code that formats it would only cost registers.
        if cfg!(target_arch = "nvptx64") {
            panic!()
        }
        panic!(
            "a block of {} at {} does not fit in the shape {}",
            B::OUTLINE,
            start.extents(),
            S::OUTLINE
        )
    }
    move |inner| {
        let mut index = S::Index::default();
        each_axis!(axis < S::RANK => index.as_mut()[axis] = first[axis] + inner.as_ref()[axis]);
        index
    }
}

impl<T: Element, S: ConstShape> Inline<T, S> {
    /// A copy of the block of this `shape` whose first element is at `start`.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let mut a = Inline::matrix([[1, 2, 3], [4, 5, 6]]);
    /// let right = a.block(extents![0, 1], extents![2, 2]);
    /// a.set_block(extents![0, 0], right);
    /// assert_eq!(a.into_array(), [[2, 3, 3], [5, 6, 6]]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the block does not fit at a run-time start. A constant start is checked at build time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn block<At, B>(&self, start: At, _shape: B) -> Inline<T, B>
    where
        At: Shape + SameRank<S>,
        B: ConstShape + SameRank<S>,
    {
        const { prove(fits(S::OUTLINE, At::OUTLINE, B::OUTLINE)) };
        let place = place::<S, B>(self.shape(), start);
        Inline::from_fn(|index| self[place(index)])
    }

    /// Writes `block` with its first element at `start`.
    ///
    /// # Panics
    ///
    /// As [`block`](Self::block) does. Nothing is written then.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn set_block<At, B>(&mut self, start: At, block: impl AsInline<T, B>)
    where
        At: Shape + SameRank<S>,
        B: ConstShape + SameRank<S>,
    {
        const { prove(fits(S::OUTLINE, At::OUTLINE, B::OUTLINE)) };
        let (place, block) = (place::<S, B>(self.shape(), start), block.packed());
        let values = block.borrow().as_slice();
        Inline::<T, B>::each_index(|at, index| self[place(index)] = values[at]);
    }
}

macro_rules! lines {
    ($($get:ident $set:ident $axis:literal $LEN:ident |$line:ident, $at:ident| $index:expr;)*) => {$(
        #[doc = concat!("A copy of one ", stringify!($get), ".")]
        ///
        /// # Panics
        ///
        /// If a run-time index is out of range. A constant one is checked at build time.
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn $get<I: Dim>(&self, index: I) -> Vector<T, $LEN> {
            const { prove(rules::index(Self::OUTLINE, Some($axis), I::STATIC)) };
            let ($line, mut values) = (index.get(), Vector::<T, $LEN>::zeros());
            for $at in 0..$LEN {
                values[$at] = self[$index];
            }
            values
        }

        #[doc = concat!("Writes one ", stringify!($get), ".")]
        ///
        /// # Panics
        ///
        /// If a run-time index is out of range. A constant one is checked at build time.
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn $set<I: Dim>(&mut self, index: I, values: impl AsInline<T, (Const<$LEN>,)>) {
            const { prove(rules::index(Self::OUTLINE, Some($axis), I::STATIC)) };
            let ($line, values) = (index.get(), values.packed());
            for $at in 0..$LEN {
                self[$index] = values.borrow()[$at];
            }
        }
    )*};
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Matrix<T, ROWS, COLUMNS> {
    const OUTLINE: Outline = <(Const<ROWS>, Const<COLUMNS>)>::OUTLINE;

    lines! {
        row set_row 0 COLUMNS |row, column| [row, column];
        column set_column 1 ROWS |column, row| [row, column];
    }
}
