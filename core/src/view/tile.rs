//! Tiles, chunks and windows.

use super::slice::Part;
use super::{Access, Found, Span, Strides, View};
use crate::choice::Choice;
use crate::layout::{Derived, Regrouped};
use crate::shape::computed::{Over, Scale, Scaled};
use crate::shape::list::{Join, Zip};
use crate::shape::position::{At, Position, Splice, number};
use crate::shape::rules::{self, prove, proved};
use crate::shape::{
    AxisArg, Difference, DimAt, HasAxis, HasRoom, IndexOf, Quotient, Remainder, Replaced, SameRank,
    Sum,
};
use crate::{Const, Dim, Element, Layout, Memory, Result, Shape, Unit};

type Tiles<R, S, L, M, Tile> = Span<
    R,
    Join<Zip<Over, S, Tile>, Tile>,
    Derived<L, Join<Zip<Scale, Strides<R, S, L>, Tile>, Strides<R, S, L>>>,
    M,
>;

type OneTile<R, S, L, M, Tile> = Span<R, Tile, Derived<L, Strides<R, S, L>>, M>;

type Extent<S, A, P> = DimAt<S, <A as AxisArg>::Key, P>;
/// The strides `X`, with an axis of runs that start `Step` apart before the one at `Axis`.
type Runs<X, Axis, Step> = Splice<Axis, X, (Scaled<At<Axis, X>, Step>, At<Axis, X>)>;
type ChunkLayout<L, X, Axis> =
    <<Axis as Position>::IsFirst as Choice>::Layout<Regrouped<L, X>, Derived<L, X>>;

type Chunks<R, S, L, M, A, P, D> = (
    Span<
        R,
        Replaced<S, <A as AxisArg>::Key, (Quotient<Extent<S, A, P>, D>, D), P>,
        ChunkLayout<L, Runs<Strides<R, S, L>, Found<S, A, P>, D>, Found<S, A, P>>,
        M,
    >,
    Part<R, S, L, M, A, P, Remainder<Extent<S, A, P>, D>>,
);

type WindowCount<E, Size, Step> = Sum<Quotient<Difference<E, Size>, Step>, Const<1>>;
type Windows<R, S, L, M, A, P, Size, Step> = Span<
    R,
    Replaced<S, <A as AxisArg>::Key, (WindowCount<Extent<S, A, P>, Size, Step>, Size), P>,
    Derived<L, Runs<Strides<R, S, L>, Found<S, A, P>, Step>>,
    M,
>;

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// Cuts the view into equal tiles. The result has the axes of the grid, then those of a tile.
    ///
    /// For extents that a tile does not divide, [`chunks`](Self::chunks) gives the remainder.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::matrix([[0, 1, 2, 3], [4, 5, 6, 7]]);
    /// let tiles = x.view().tiles(extents![2, 2]);
    /// assert_eq!(tiles.extents(), [1, 2, 2, 2]);
    /// assert_eq!(tiles.at(0).at(1).to_vec(), [2, 3, 6, 7]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn tiles<Tile: Shape>(self, tile: Tile) -> Tiles<R, S, L, M, Tile>
    where
        S: SameRank<Tile> + HasRoom<Tile>,
    {
        const { prove(rules::tiles(S::OUTLINE, Tile::OUTLINE)) };
        proved(self.try_tiles(tile))
    }

    /// [`tiles`](Self::tiles), with an error if the tile does not divide the shape.
    #[inline(always)]
    pub fn try_tiles<Tile: Shape>(self, tile: Tile) -> Result<Tiles<R, S, L, M, Tile>>
    where
        S: SameRank<Tile> + HasRoom<Tile>,
    {
        let tiles = self.geometry().tiles("tiles", tile.extents(), size_of::<R::Element>())?;
        // SAFETY: the types divide the extents and scale the strides as `tiles` does. `self` is
        // consumed.
        Ok(unsafe { self.derive(tiles) })
    }

    /// The whole tile at `index` of the grid of tiles. The tile need not divide the shape.
    ///
    /// # Panics
    ///
    /// If the tile does not lie inside the view.
    #[inline(always)]
    #[track_caller]
    pub fn tile<Tile: Shape>(self, tile: Tile, index: impl IndexOf<S>) -> OneTile<R, S, L, M, Tile>
    where
        S: SameRank<Tile>,
    {
        const { prove(rules::tile(S::OUTLINE, Tile::OUTLINE)) };
        proved(self.try_tile(tile, index))
    }

    /// [`tile`](Self::tile), with an error if the tile does not lie inside the view.
    #[inline(always)]
    pub fn try_tile<Tile: Shape>(
        self,
        tile: Tile,
        index: impl IndexOf<S>,
    ) -> Result<OneTile<R, S, L, M, Tile>>
    where
        S: SameRank<Tile>,
    {
        let tile = self.geometry().tile("tile", tile.extents(), index.numbers())?;
        // SAFETY: the extents are the tile's, and no stride changed. `self` is consumed.
        Ok(unsafe { self.derive(tile) })
    }

    /// Cuts `axis` into whole chunks of `size`, and gives them and the remainder.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::vector([0, 1, 2, 3, 4]);
    /// let (pairs, rest) = x.view().chunks(Last, Const::<2>);
    /// assert_eq!(pairs, Tensor::matrix([[0, 1], [2, 3]]));
    /// assert_eq!(rest.as_slice(), [4]);
    /// ```
    #[inline(always)]
    pub fn chunks<A: AxisArg, P, D: Dim>(self, axis: A, size: D) -> Chunks<R, S, L, M, A, P, D>
    where
        S: HasAxis<A::Key, P> + HasRoom<(Unit,)>,
    {
        const { prove(rules::chunks(S::OUTLINE, D::STATIC)) };
        proved(self.try_chunks(axis, size))
    }

    /// [`chunks`](Self::chunks), with an error if the size is zero.
    #[inline(always)]
    pub fn try_chunks<A: AxisArg, P, D: Dim>(
        self,
        axis: A,
        size: D,
    ) -> Result<Chunks<R, S, L, M, A, P, D>>
    where
        S: HasAxis<A::Key, P> + HasRoom<(Unit,)>,
    {
        let axis = number::<S::At>(axis);
        let [whole, rest] =
            self.geometry().chunks("chunks", axis, size.get(), size_of::<R::Element>())?;
        // SAFETY: the types hold the quotient and the remainder, with the strides that `chunks`
        // gives. The two share no index of `self`, which is consumed.
        Ok(unsafe { (self.derive(whole), self.derive(rest)) })
    }
}

// Only for shared views, because windows overlap.
impl<'a, T: Element, S: Shape, L: Layout, M: Memory> View<'a, T, S, L, M> {
    /// Turns `axis` into two: the windows that start `step` apart, and the `size` elements of each.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let x = Tensor::vector([1u8, 2, 3, 4, 5]);
    /// let sums = x.view().windows(Last, Const::<3>, Const::<1>).sum(Last)?;
    /// assert_eq!(sums.as_slice(), [6, 9, 12]);
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    #[inline(always)]
    pub fn windows<A: AxisArg, P, Size: Dim, Step: Dim>(
        self,
        axis: A,
        size: Size,
        step: Step,
    ) -> Windows<&'a T, S, L, M, A, P, Size, Step>
    where
        S: HasAxis<A::Key, P> + HasRoom<(Unit,)>,
    {
        const { prove(rules::windows(S::OUTLINE, S::At::INDEX, Size::STATIC, Step::STATIC)) };
        proved(self.try_windows(axis, size, step))
    }

    /// [`windows`](Self::windows), with an error if no window fits, or the size or the step is zero.
    #[inline(always)]
    pub fn try_windows<A: AxisArg, P, Size: Dim, Step: Dim>(
        self,
        axis: A,
        size: Size,
        step: Step,
    ) -> Result<Windows<&'a T, S, L, M, A, P, Size, Step>>
    where
        S: HasAxis<A::Key, P> + HasRoom<(Unit,)>,
    {
        let axis = number::<S::At>(axis);
        let windows =
            self.geometry().windows("windows", axis, size.get(), step.get(), size_of::<T>())?;
        // SAFETY: the types count the windows and scale the stride as `windows` does. The result is
        // shared.
        Ok(unsafe { self.derive(windows) })
    }
}
