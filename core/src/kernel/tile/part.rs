//! The parameters whose tiles a launch shares out among its blocks.

use core::marker::PhantomData;

use super::spread::extent;
use super::window::Window;
use super::{Block, Columns, InBlock, Inside, Rows, Tile, TileOperand, Values, rules};
use crate::kernel::parameter::{Address, Operands, Parameter, Role, Site, sealed::Sealed};
use crate::kernel::role::Tiling;
use crate::kernel::signature::Signature;
use crate::kernel::views::{located, lower};
use crate::shape::list::{Append, Init, LastDim};
use crate::shape::rules::{self as shapes, prove};
use crate::shape::{BroadcastTo, Extents, MAX_RANK, MinRank, SameDim, SameShape, each_axis};
use crate::view::Raw;
use crate::{Dim, Error, Host, Layout, Mask, Memory, Result, RowMajor, Scalar, Shape, Span, View};

/// The block's own tile, of shape `Z`, of an input of shape `S`. Its argument is a [`View`], and its
/// methods are those of [`Part`].
pub type InTile<'k, T, S, Z, L = RowMajor> = Part<'k, T, S, Z, L, false, 0>;
/// An [`InTile`] that spans the last axis. The launch refuses longer rows.
pub type InRows<'k, T, S, Z, L = RowMajor> = Part<'k, T, S, Z, L, false, 1>;
/// An [`InTile`] that spans the axis before the last. The launch refuses longer columns.
pub type InColumns<'k, T, S, Z, L = RowMajor> = Part<'k, T, S, Z, L, false, 2>;
/// The block's own tile, of shape `Z`, of an output of shape `S`. Its argument is a
/// [`ViewMut`](crate::ViewMut), and its methods are those of [`Part`].
pub type OutTile<'k, T, S, Z, L = RowMajor> = Part<'k, T, S, Z, L, true, 0>;
/// An [`OutTile`] that spans the last axis. The launch refuses longer rows.
pub type OutRows<'k, T, S, Z, L = RowMajor> = Part<'k, T, S, Z, L, true, 1>;
/// An [`OutTile`] that spans the axis before the last. The launch refuses longer columns.
pub type OutColumns<'k, T, S, Z, L = RowMajor> = Part<'k, T, S, Z, L, true, 2>;

/// The type behind [`InTile`], [`OutTile`] and their kin: a block's part of a tensor.
///
/// Tiles of shape `Z` cover the last axes of the tensor, and the body runs once for each. `SPANS`
/// counts the axis that one tile must span from the back, and is 0 if there is none.
pub struct Part<'k, T, S: Shape, Z, L: Layout, const IS_OUTPUT: bool, const SPANS: usize> {
    /// Lent for reading during `'k`. Of an output, no other block uses the elements under this tile.
    raw: Raw<S, L, Host>,
    origin: S::Index,
    block: InBlock<'k>,
    types: PhantomData<(T, Z)>,
}

impl<'k, T: Scalar, S: Shape, Z: Shape, L: Layout, const IS_OUTPUT: bool, const SPANS: usize>
    Part<'k, T, S, Z, L, IS_OUTPUT, SPANS>
{
    /// The index of the tile's first element in its tensor, as `[usize; RANK]`.
    #[inline(always)]
    pub fn origin(&self) -> S::Index {
        self.origin
    }

    /// The shape of the whole tensor.
    #[inline(always)]
    pub fn shape(&self) -> S {
        self.raw.shape()
    }

    /// The block, which makes other tiles.
    #[inline(always)]
    pub fn block(&self) -> Block<'k> {
        Block::new()
    }

    /// The tile's values, with `padding` beyond the tensor's edges.
    #[inline(always)]
    pub fn load(&self, padding: T) -> Tile<'k, T, Z> {
        // One thread of the block may store an element that another loads.
        if IS_OUTPUT {
            super::target::meet();
        }
        // SAFETY: the invariant of `raw`, and the barriers keep this apart from the block's stores.
        let values = unsafe { Values::load(self.window(), padding) };
        if IS_OUTPUT {
            super::target::meet();
        }
        Tile::new(values)
    }

    /// The tile at the same place in another tensor. If the shapes differ, the kernel traps.
    #[inline(always)]
    #[track_caller]
    pub fn load_same<U: Scalar, S2: Shape + SameShape<S>, L2: Layout>(
        &self,
        view: View<'_, U, S2, L2>,
        padding: U,
    ) -> Tile<'k, U, Z> {
        const { prove(shapes::same(S2::OUTLINE, S::OUTLINE)) };
        let (theirs, ours) = (view.shape().values(), self.shape().values());
        each_axis!(axis < S::RANK => assert!(
            theirs[axis] == ours[axis],
            "load_same: the shapes {} and {} differ", view.extents(), self.shape().extents()
        ));
        let window = Window::of::<Z, _, _>(view.raw(), self.origin.as_ref());
        // SAFETY: the view lends its elements for reading.
        Tile::new(unsafe { Values::load(window, padding) })
    }

    /// The tile's share of a vector that has one value for each index of the last axis, such as a bias.
    /// If its length differs, the kernel traps.
    #[inline(always)]
    #[track_caller]
    pub fn load_vector<U: Scalar, D: Dim + SameDim<Columns<S>>>(
        &self,
        vector: View<'_, U, (D,), impl Layout>,
        padding: U,
    ) -> Tile<'k, U, (Columns<Z>,)>
    where
        Z: MinRank<1>,
    {
        let (len, last) = (vector.shape().0.get(), S::RANK - 1);
        assert!(
            len == self.shape().values()[last],
            "load_vector: {len} values do not fit the last axis of the shape {}",
            self.shape().extents()
        );
        let window = Window::of::<(Columns<Z>,), _, _>(vector.raw(), &[self.origin.as_ref()[last]]);
        // SAFETY: the view lends its elements for reading.
        Tile::new(unsafe { Values::load(window, padding) })
    }

    /// Which elements of the tile lie inside the tensor.
    #[inline(always)]
    pub fn inside(&self) -> Tile<'k, Mask, Z> {
        let window = self.window();
        Tile::new(Values::from_fn(
            #[inline(always)]
            move |index| window.holds(index).into(),
        ))
    }

    #[inline(always)]
    fn window(&self) -> Window<T> {
        Window::of::<Z, _, _>(self.raw, self.origin.as_ref())
    }

    /// The extent of the tile on each axis of the tensor.
    const STEPS: [usize; MAX_RANK] = {
        let (mut steps, tile) = ([1; MAX_RANK], [extent::<Columns<Z>>(), extent::<Rows<Z>>()]);
        let mut back = 0;
        while back < 2 && back < S::RANK {
            (steps[S::RANK - 1 - back], back) = (tile[back] as usize, back + 1);
        }
        steps
    };
    /// The axis that the tile spans, or else the rank.
    const SPANNED: usize = S::RANK.saturating_sub(SPANS);

    const fn role() -> Role {
        let name = if IS_OUTPUT { "OutTile" } else { "InTile" };
        let signature = Signature::view::<T, S, L>(name).shape::<Z>().number(SPANS);
        let mut steps = Self::STEPS;
        if SPANS > 0 && S::RANK >= SPANS {
            (steps[Self::SPANNED], steps[S::RANK - 1]) = (steps[S::RANK - 1], 1);
        }
        let is_too_long = matches!(
            S::OUTLINE.extent(Self::SPANNED), Some(len) if len > Self::STEPS[Self::SPANNED]
        );
        Role {
            domain: Some(match SPANS {
                0 => S::OUTLINE,
                1 => Init::<S>::OUTLINE,
                _ => Append::<Init<Init<S>>, LastDim<S>>::OUTLINE,
            }),
            tile: Some(Tiling { steps, is_banded: SPANS == 0 && extent::<Rows<Z>>() >= 64 }),
            refusal: match rules::objection::<Z>() {
                None if Z::RANK > S::RANK => Some("a tile has no more axes than its tensor"),
                None if SPANS > Z::RANK => Some("a tile can span only an axis that it has"),
                None if is_too_long => Some("the tile is shorter than the axis that it must span"),
                objection => objection,
            },
            ..Role::per_block(signature)
        }
    }

    /// Holds the spanned axis to the tile, and to another parameter's that has the same tile.
    #[inline(always)]
    fn check_span<H>(extents: Extents, operands: &mut Operands<H>) -> Result<()> {
        let Some(&len) = extents.get(Self::SPANNED) else { return Ok(()) };
        let (op, tile) = (operands.op, Self::STEPS[Self::SPANNED]);
        if len > tile {
            let what = "elements in a row or column that must fit one tile";
            return Err(Error::Grid { op, what, value: len, least: 0, most: tile });
        }
        // Two constants that differ are meant to.
        let is_constant = const { S::OUTLINE.extent(Self::SPANNED).is_some() };
        match *operands.spanned[tile.ilog2() as usize].get_or_insert((extents, len, is_constant)) {
            (first, other, was_constant) if other != len && !(was_constant && is_constant) => {
                Err(Error::ShapeMismatch { op, left: first.into(), right: extents.into() })
            }
            _ => Ok(()),
        }
    }

    /// # Safety
    ///
    /// As for [`Parameter::raise`].
    #[inline(always)]
    unsafe fn at(raw: Raw<S, L, Host>, address: Address, site: &Site<'k>) -> Self {
        let mut origin = S::Index::default();
        each_axis!(axis < S::RANK => if axis != Self::SPANNED {
            let tile = site.index[axis - usize::from(axis > Self::SPANNED)];
            // SAFETY: the tile starts inside the tensor, whose extents are at most `isize::MAX`.
            unsafe { core::hint::assert_unchecked(tile * Self::STEPS[axis] <= isize::MAX as usize) };
            origin.as_mut()[axis] = tile * Self::STEPS[axis];
        });
        // SAFETY: the caller's promise.
        let raw = unsafe { located(raw, address) };
        Self { raw, origin, block: PhantomData, types: PhantomData }
    }
}

impl<T: Scalar, S: Shape, Z: Shape, L: Layout, const SPANS: usize>
    Part<'_, T, S, Z, L, true, SPANS>
{
    /// Writes a tile or a number, which stretches to the tile's shape. What lies beyond the tensor's
    /// edges is left out.
    #[inline(always)]
    pub fn store<B: TileOperand<T, Shape: BroadcastTo<Z>>>(&self, values: B) {
        let values = values.stretched::<Rows<Z>, Columns<Z>>(Inside);
        // SAFETY: the invariant of `raw`, and no two indices of a mutable view reach the same byte.
        // Each store gives an element to the same thread.
        unsafe { values.store(self.window()) }
    }
}

impl<T, S: Shape, Z, L: Layout, const IS_OUTPUT: bool, const SPANS: usize> Sealed
    for Part<'_, T, S, Z, L, IS_OUTPUT, SPANS>
{
}

macro_rules! parameter {
    ($is_output:literal $($mut:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl<'a, T: Scalar, S: Shape, Z: Shape, L: Layout, const SPANS: usize> Parameter
            for Part<'a, T, S, Z, L, $is_output, SPANS>
        {
            type Argument<M: Memory> = Span<&'a $($mut)? T, S, L, M>;
            type Value<'k> = Part<'k, T, S, Z, L, $is_output, SPANS>;
            type Bits = Raw<S, L, Host>;
            const ROLE: Role = Self::role();

            #[inline(always)]
            fn lower<M: Memory>(
                view: Self::Argument<M>,
                operands: &mut Operands<M::Handle>,
            ) -> Result<Self::Bits> {
                Self::check_span(view.extents(), operands)?;
                lower(view, operands)
            }

            #[inline(always)]
            fn domain(raw: Self::Bits) -> Option<Extents> {
                let extents = raw.shape().values();
                let kept = |axis: usize| extents[axis + usize::from(axis >= Self::SPANNED)];
                Some(Extents::from_fn(S::RANK - usize::from(SPANS > 0), kept))
            }

            #[inline(always)]
            unsafe fn raise<'k>(raw: Self::Bits, address: Address, site: &Site<'k>) -> Self::Value<'k> {
                // SAFETY: the caller's promise. No other block has this tile.
                unsafe { Part::at(raw, address, site) }
            }
        }
    };
}

parameter!(false);
parameter!(true mut);
