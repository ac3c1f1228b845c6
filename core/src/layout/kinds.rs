//! The layouts, and which one each view operation leads to.

use core::marker::PhantomData;

use super::ByteStrides;
use crate::choice::Choice;
use crate::element::Element;
use crate::shape::computed::SizeOf;
use crate::shape::list::List;
use crate::shape::position::{Position, Splice};
use crate::shape::{MAX_RANK, Shape};

/// How a view finds its strides: [`RowMajor`], [`ColMajor`], [`Pitched`], [`Strided`], or a layout
/// that an operation derived from one of them.
///
/// A derived layout keeps constant strides in its type, and has no name to write. Accept it as
/// `impl Layout`, or leave it through `into_strided` or `try_into_layout`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layout",
    note = "the parameters are `View<T, Shape, Layout, Memory>` and `Tensor<T, Shape, Memory, Layout>`"
)]
pub trait Layout: Kind {}

/// The strides in bytes of a `View<T, S, L>`, if `S` has rank `RANK` and they are all constant.
///
/// ```
/// use tenspan::{const_strides, prelude::*};
///
/// const STRIDES: [isize; 2] = const_strides::<f32, shape![_, 6], RowMajor, 2>().unwrap();
/// assert_eq!(STRIDES, [24, 4]);
/// ```
pub const fn const_strides<T: Element, S: Shape, L: Layout, const RANK: usize>()
-> Option<[isize; RANK]> {
    let (mut strides, mut axis) = ([0; RANK], 0);
    while axis < RANK {
        let Some(stride) = <StridesOf<L, T, S>>::OUTLINE.extent(axis) else { return None };
        strides[axis] = stride as isize;
        axis += 1;
    }
    if S::RANK == RANK { Some(strides) } else { None }
}

pub trait Kind: Send + Sync + Unpin + 'static {
    const NAME: &'static str;
    /// Whether the first stride is a pitch, which is at least a row.
    const HAS_PITCH: bool = false;
    /// The byte strides, as the bits of `isize` values.
    type Strides<T: Element, S: Shape>: Shape;
    /// The leading strides that a view holds. The others follow from its shape.
    type Stored<S: Shape>: Shape;

    // The layout after an operation whose strides are `X`.
    /// Any operation.
    type Any<X: Shape>: Layout;
    /// One that regroups axes and keeps the row-major order of the elements.
    type Regrouped<X: Shape>: Layout;
    /// One that shortens the first axis, or regroups the bytes of the elements.
    type Rows<X: Shape>: Layout;
    /// One that shortens the second axis.
    type Columns<X: Shape>: Layout;
    /// One that removes the first axis.
    type Row<X: Shape>: Layout;

    fn strides<T, S: Shape>(shape: S, stored: Self::Stored<S>) -> ByteStrides;
}

/// A layout that has a name: [`RowMajor`], [`ColMajor`], [`Pitched`] or [`Strided`].
pub trait NamedLayout: Layout {}

/// The layout [`RowMajor`], as a bound.
#[diagnostic::on_unimplemented(
    message = "this operation needs the layout `RowMajor`, not `{Self}`",
    note = "`try_into_layout::<RowMajor>()` checks whether the view is packed, and `eval()` packs it"
)]
pub trait IsRowMajor: Layout {}

/// Packed, with the last axis innermost, as in C.
#[derive(Clone, Copy, Debug)]
pub enum RowMajor {}

/// Packed, with the first axis innermost, as in Fortran.
#[derive(Clone, Copy, Debug)]
pub enum ColMajor {}

/// Row-major rows with a run-time distance in bytes, the pitch, along the first axis. The pitch is
/// never less than a row.
#[derive(Clone, Copy, Debug)]
pub enum Pitched {}

/// A run-time stride in bytes on each axis, which may be negative or zero.
#[derive(Clone, Copy, Debug)]
pub enum Strided {}

/// The byte strides `X`, constant wherever they can be.
pub struct Steps<X>(PhantomData<X>);

pub type StridesOf<L, T, S> = <L as Kind>::Strides<T, S>;
pub type Derived<L, X> = <L as Kind>::Any<X>;
pub type Regrouped<L, X> = <L as Kind>::Regrouped<X>;

/// The layout of a view that is shortened along the axis at `At`.
pub type Narrowed<L, T, S, At> = <<At as Position>::IsFirst as Choice>::Layout<
    <L as Kind>::Rows<StridesOf<L, T, S>>,
    <<At as Position>::IsSecond as Choice>::Layout<
        <L as Kind>::Columns<StridesOf<L, T, S>>,
        Derived<L, StridesOf<L, T, S>>,
    >,
>;

/// The layout of a view that is indexed on the axis at `At`.
pub type Without<L, T, S, At> = <<At as Position>::IsFirst as Choice>::Layout<
    <L as Kind>::Row<Splice<At, StridesOf<L, T, S>, ()>>,
    Derived<L, Splice<At, StridesOf<L, T, S>, ()>>,
>;

/// Strides that grow from `size` in the order of `axes`. They wrap only for a shape that is refused.
#[inline(always)]
fn packed(
    extents: [usize; MAX_RANK],
    size: usize,
    axes: impl Iterator<Item = usize>,
) -> ByteStrides {
    let (mut strides, mut step) = ([0; MAX_RANK], size);
    for axis in axes {
        strides[axis] = step as isize;
        step = step.wrapping_mul(extents[axis]);
    }
    strides
}

#[inline(always)]
fn signed(strides: impl Shape) -> ByteStrides {
    let [a, b, c, d, e, f, g, h] = strides.values();
    [a as _, b as _, c as _, d as _, e as _, f as _, g as _, h as _]
}

impl Kind for RowMajor {
    const NAME: &'static str = "row-major";
    type Strides<T: Element, S: Shape> = S::RowMajor<SizeOf<T>>;
    type Stored<S: Shape> = ();
    type Any<X: Shape> = Steps<X>;
    type Regrouped<X: Shape> = Self;
    type Rows<X: Shape> = Self;
    type Columns<X: Shape> = Steps<X>;
    type Row<X: Shape> = Self;

    #[inline(always)]
    fn strides<T, S: Shape>(shape: S, (): ()) -> ByteStrides {
        packed(shape.values(), size_of::<T>(), (0..S::RANK).rev())
    }
}

impl Kind for ColMajor {
    const NAME: &'static str = "column-major";
    type Strides<T: Element, S: Shape> = S::ColMajor<SizeOf<T>>;
    type Stored<S: Shape> = ();
    type Any<X: Shape> = Steps<X>;
    type Regrouped<X: Shape> = Steps<X>;
    type Rows<X: Shape> = Steps<X>;
    type Columns<X: Shape> = Steps<X>;
    type Row<X: Shape> = Steps<X>;

    #[inline(always)]
    fn strides<T, S: Shape>(shape: S, (): ()) -> ByteStrides {
        packed(shape.values(), size_of::<T>(), 0..S::RANK)
    }
}

impl Kind for Pitched {
    const NAME: &'static str = "pitched";
    const HAS_PITCH: bool = true;
    type Strides<T: Element, S: Shape> = <S::RowMajor<SizeOf<T>> as List>::WithHead<usize>;
    type Stored<S: Shape> = (usize,);
    type Any<X: Shape> = Steps<X>;
    type Regrouped<X: Shape> = Steps<X>;
    type Rows<X: Shape> = Self;
    type Columns<X: Shape> = Self;
    type Row<X: Shape> = RowMajor;

    #[inline(always)]
    fn strides<T, S: Shape>(shape: S, (pitch,): (usize,)) -> ByteStrides {
        let mut strides = RowMajor::strides::<T, S>(shape, ());
        if S::RANK > 0 {
            strides[0] = pitch as isize;
        }
        strides
    }
}

impl Kind for Strided {
    const NAME: &'static str = "strided";
    type Strides<T: Element, S: Shape> = S::Dyn;
    type Stored<S: Shape> = S::Dyn;
    type Any<X: Shape> = Self;
    type Regrouped<X: Shape> = Self;
    type Rows<X: Shape> = Self;
    type Columns<X: Shape> = Self;
    type Row<X: Shape> = Self;

    #[inline(always)]
    fn strides<T, S: Shape>(_: S, stored: S::Dyn) -> ByteStrides {
        signed(stored)
    }
}

impl<Y: Shape> Kind for Steps<Y> {
    const NAME: &'static str = "strided";
    type Strides<T: Element, S: Shape> = Y;
    type Stored<S: Shape> = Y;
    type Any<X: Shape> = Steps<X>;
    type Regrouped<X: Shape> = Steps<X>;
    type Rows<X: Shape> = Steps<X>;
    type Columns<X: Shape> = Steps<X>;
    type Row<X: Shape> = Steps<X>;

    #[inline(always)]
    fn strides<T, S: Shape>(_: S, stored: Y) -> ByteStrides {
        signed(stored)
    }
}

macro_rules! named {
    ($($layout:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Layout for $layout {}
        impl NamedLayout for $layout {}
    )*};
}

named!(RowMajor, ColMajor, Pitched, Strided);

#[diagnostic::do_not_recommend]
impl<X: Shape> Layout for Steps<X> {}

#[diagnostic::do_not_recommend]
impl IsRowMajor for RowMajor {}
