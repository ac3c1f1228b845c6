//! The kinds of extent.

use core::fmt;

use super::computed::{Difference, Product, Quotient, Remainder, Sum};
use super::computed::{Minus, Modulo, Over, Plus, Times};
use super::relation::{SameDim, StretchDim, StretchDimTo};
use crate::choice::{Choice, No, Yes};
use crate::element::Element;

pub(super) mod sealed {
    pub trait Sealed {}
}

macro_rules! arithmetic {
    ($($(#[$doc:meta])* $method:ident $Formula:ident $Output:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $method<D: Dim>(self, other: D) -> $Output<Self, D> {
            Dim::assume($Formula::of(self.get(), other.get()))
        }
    )*};
}

/// The extent of one axis: [`Const`], `usize`, a [`Name`], [`Unit`] or [`Computed`](super::Computed).
///
/// A run-time extent is one word, and any other takes no space. Arithmetic on two constants gives a
/// constant, and otherwise a `usize`. It saturates, so that too large an extent is refused where it
/// is used.
///
/// ```
/// use tenspan::prelude::*;
/// use tenspan::shape::Quotient;
///
/// fn half<D: Dim>(extent: D) -> Quotient<D, Const<2>> {
///     extent.divided_by(Const::<2>)
/// }
/// assert_eq!((half(Const::<480>).get(), half(641)), (240, 320));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extent",
    note = "an extent is a `usize`, `Const<N>`, `Unit`, or a name made with `dim!`"
)]
pub trait Dim:
    sealed::Sealed
    + Copy
    + fmt::Debug
    + PartialEq
    + Send
    + Sync
    + Unpin
    + 'static
    + SameDim<Self, Output = Self>
    + SameDim<usize, Output = Self>
    + StretchDim<Self, Output = Self>
    + StretchDim<Unit, Output = Self>
    + StretchDimTo<Self>
{
    /// The extent, if the type fixes it.
    const STATIC: Option<usize>;
    #[doc(hidden)]
    const LABEL: Option<&'static str> = None;
    #[doc(hidden)]
    const IS_UNIT: bool = false;
    #[doc(hidden)]
    type IsStatic: Choice;
    /// The extent of a part of this axis, chosen at run time: a name stays.
    #[doc(hidden)]
    type Resized: Dim;
    /// This extent as a new size for an axis that was `Old`: a plain `usize` takes its name.
    #[doc(hidden)]
    type Along<Old: Dim>: Dim;
    /// An array of this length, which is empty unless the extent is `Const` or `Unit`.
    #[doc(hidden)]
    type Array<T: Element>: Element;

    /// The extent as a number.
    fn get(self) -> usize;

    /// An extent of this type, or `None` if the type fixes another number.
    #[inline]
    fn new(extent: usize) -> Option<Self> {
        Some(Self::assume(extent)).filter(|dim| dim.get() == extent)
    }

    arithmetic! {
        /// `self + other`.
        plus Plus Sum;
        /// `self - other`, or 0 if that is negative.
        minus Minus Difference;
        /// `self * other`.
        times Times Product;
        /// `self / other` rounded down, or 0 if `other` is 0.
        divided_by Over Quotient;
        /// `self % other`, or `self` if `other` is 0.
        modulo Modulo Remainder;
    }

    /// Like `new`, but a fixed extent ignores the argument.
    #[doc(hidden)]
    fn assume(extent: usize) -> Self;
}

/// An extent that is known at compile time.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Const<const N: usize>;

impl<const N: usize> fmt::Debug for Const<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        N.fmt(f)
    }
}

/// An extent of 1 that operators stretch. Inserted axes and kept reduction axes have it.
///
/// `Const<1>` and a run-time 1 never stretch by themselves, so a batch of one hides no mistake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Unit;

/// A named run-time extent. Make one with [`dim!`](crate::dim!).
///
/// # Safety
///
/// The type is a transparent wrapper of a `usize`, which `wrap` stores and `unwrap` returns.
pub unsafe trait Name:
    Copy + fmt::Debug + PartialEq + Send + Sync + Unpin + 'static
{
    /// The name, for messages.
    const NAME: &'static str;
    #[doc(hidden)]
    fn wrap(extent: usize) -> Self;
    #[doc(hidden)]
    fn unwrap(self) -> usize;
}

impl<const N: usize> sealed::Sealed for Const<N> {}
#[diagnostic::do_not_recommend]
impl<const N: usize> Dim for Const<N> {
    const STATIC: Option<usize> = Some(N);
    type Array<T: Element> = [T; N];
    type IsStatic = Yes;
    type Resized = usize;
    type Along<Old: Dim> = Self;

    #[inline(always)]
    fn get(self) -> usize {
        N
    }

    #[inline(always)]
    fn assume(_: usize) -> Self {
        Self
    }
}

impl sealed::Sealed for Unit {}
#[diagnostic::do_not_recommend]
impl Dim for Unit {
    const STATIC: Option<usize> = Some(1);
    const LABEL: Option<&'static str> = Some("Unit");
    const IS_UNIT: bool = true;
    type Array<T: Element> = [T; 1];
    type IsStatic = Yes;
    type Resized = usize;
    type Along<Old: Dim> = Self;

    #[inline(always)]
    fn get(self) -> usize {
        1
    }

    #[inline(always)]
    fn assume(_: usize) -> Self {
        Self
    }
}

impl sealed::Sealed for usize {}
#[diagnostic::do_not_recommend]
impl Dim for usize {
    const STATIC: Option<usize> = None;
    type IsStatic = No;
    type Resized = usize;
    type Along<Old: Dim> = Old::Resized;
    type Array<T: Element> = [T; 0];

    #[inline(always)]
    fn get(self) -> usize {
        self
    }

    #[inline(always)]
    fn assume(extent: usize) -> Self {
        extent
    }
}

impl<N: Name> sealed::Sealed for N {}
#[diagnostic::do_not_recommend]
impl<N: Name> Dim for N {
    const STATIC: Option<usize> = None;
    const LABEL: Option<&'static str> = Some(N::NAME);
    type IsStatic = No;
    type Resized = Self;
    type Array<T: Element> = [T; 0];
    type Along<Old: Dim> = Self;

    #[inline(always)]
    fn get(self) -> usize {
        self.unwrap()
    }

    #[inline(always)]
    fn assume(extent: usize) -> Self {
        N::wrap(extent)
    }
}
