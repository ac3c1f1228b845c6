//! Which shapes go together, and what they give.
//!
//! Computed extents pass here, and are compared when the program is built. A name and a constant
//! pass only in a conversion.

use super::computed::{Computed, Formula};
use super::list::{Append, List, NonEmpty};
use super::position::{At, Position, Splice};
use super::{Const, Dim, HasAxis, Name, Shape, Sum, Unit};
use crate::seal::Seal;

/// An extent that a conversion can turn into `D`.
pub trait IntoDim<D> {}

/// Two extents that can meet. A plain `usize` meets any extent, and is compared at run time.
#[diagnostic::on_unimplemented(
    message = "the extents `{Self}` and `{D}` differ",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait SameDim<D>: IntoDim<D> {
    /// The one that says more: a constant, else a name.
    type Output: Dim;
}

/// As `SameDim`, but `Unit` takes the other's extent.
pub trait StretchDim<D> {
    type Output: Dim;
}

/// As `StretchDim`, but only `Self` may stretch.
pub trait StretchDimTo<D> {}

macro_rules! matching {
    ($([$($generics:tt)*] $a:ty, $b:ty => $output:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> SameDim<$b> for $a {
            type Output = $output;
        }
        impl<$($generics)*> StretchDim<$b> for $a {
            type Output = $output;
        }
        impl<$($generics)*> StretchDimTo<$b> for $a {}
        impl<$($generics)*> IntoDim<$b> for $a {}
    )*};
}

matching! {
    [const N: usize] Const<N>, Const<N> => Const<N>;
    [const N: usize, F: Formula] Const<N>, Computed<F> => Const<N>;
    [const N: usize] Const<N>, usize => Const<N>;
    [F: Formula, const N: usize] Computed<F>, Const<N> => Const<N>;
    [F: Formula, G: Formula] Computed<F>, Computed<G> => Computed<F>;
    [F: Formula] Computed<F>, usize => Computed<F>;
    [A: Name] A, A => A;
    [A: Name] A, usize => A;
}

macro_rules! convertible_names {
    ($([$($generics:tt)*] $fixed:ty;)*) => {$(
        impl<A: Name, $($generics)*> IntoDim<$fixed> for A {}
        impl<A: Name, $($generics)*> IntoDim<A> for $fixed {}
    )*};
}

convertible_names! {
    [const N: usize] Const<N>;
    [F: Formula] Computed<F>;
    [] Unit;
}

#[diagnostic::do_not_recommend]
impl<D: Dim> SameDim<D> for usize {
    type Output = D;
}
impl<D: Dim> StretchDimTo<D> for usize {}
impl<D: Dim> IntoDim<D> for usize {}

macro_rules! unstretched {
    ($([$($generics:tt)*] $dim:ty;)*) => {$(
        impl<$($generics)*> StretchDim<$dim> for usize {
            type Output = $dim;
        }
    )*};
}

unstretched! {
    [const N: usize] Const<N>;
    [F: Formula] Computed<F>;
    [A: Name] A;
    [] usize;
}

// What can equal `Unit` without stretching it.
macro_rules! can_be_one {
    ($([$($generics:tt)*] $dim:ty => $output:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> SameDim<Unit> for $dim {
            type Output = $output;
        }
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> SameDim<$dim> for Unit {
            type Output = $output;
        }
        impl<$($generics)*> StretchDimTo<Unit> for $dim {}
        impl<$($generics)*> IntoDim<Unit> for $dim {}
        impl<$($generics)*> IntoDim<$dim> for Unit {}
    )*};
}

can_be_one! {
    [] Const<1> => Const<1>;
    [F: Formula] Computed<F> => Const<1>;
}

#[diagnostic::do_not_recommend]
impl SameDim<usize> for Unit {
    type Output = Unit;
}
#[diagnostic::do_not_recommend]
impl SameDim<Unit> for Unit {
    type Output = Unit;
}
impl IntoDim<usize> for Unit {}
impl IntoDim<Unit> for Unit {}
impl<D: Dim> StretchDimTo<D> for Unit {}
impl<D: Dim> StretchDim<D> for Unit {
    type Output = D;
}
impl<const N: usize> StretchDim<Unit> for Const<N> {
    type Output = Self;
}
impl<F: Formula> StretchDim<Unit> for Computed<F> {
    type Output = Self;
}
impl<A: Name> StretchDim<Unit> for A {
    type Output = Self;
}
impl StretchDim<Unit> for usize {
    type Output = Self;
}

/// A shape that `into_shape` or `try_into_shape` can turn into `S`: as [`SameShape`], but a name and
/// a constant also go together.
#[diagnostic::on_unimplemented(
    message = "cannot convert the shape `{Self}` to `{S}`",
    label = "a conversion changes no rank and no constant, and no name into another",
    note = "`into_dyn` forgets names, and `reshape` changes extents"
)]
pub trait IntoShape<S>: List {}

/// Two shapes that can meet, axis by axis.
#[diagnostic::on_unimplemented(
    message = "the shapes `{Self}` and `{S}` differ",
    label = "ranks, constants and names must be the same",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait SameShape<S>: IntoShape<S> {
    /// On each axis, the extent that says more: a constant, else a name.
    type Output: Shape;
}

/// Two shapes that an operator accepts: aligned from the right, they are the same but for missing
/// axes and [`Unit`].
#[diagnostic::on_unimplemented(
    message = "cannot broadcast the shapes `{Self}` and `{S}` together",
    label = "aligned from the right, constants and names must be the same",
    note = "only `Unit` and missing axes stretch: use `insert_axis`, `Keep(axis)` or `broadcast`",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait Broadcast<S>: List {
    /// The shape of the result.
    type Output: Shape;
}

/// A shape that can be assigned to a destination of shape `S`, which does not stretch.
#[diagnostic::on_unimplemented(
    message = "cannot assign a value of shape `{Self}` to a destination of shape `{S}`",
    label = "aligned from the right, constants and names must be the same",
    note = "only `Unit` and missing axes stretch: use `insert_axis`, `Keep(axis)` or `broadcast`",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait BroadcastTo<S>: List {}

#[diagnostic::do_not_recommend]
impl IntoShape<()> for () {}

#[diagnostic::do_not_recommend]
impl SameShape<()> for () {
    type Output = ();
}

#[diagnostic::do_not_recommend]
impl<S: Shape> Broadcast<S> for () {
    type Output = S;
}

#[diagnostic::do_not_recommend]
impl<S: Shape> BroadcastTo<S> for () {}

// Each relation compares the last axes, and then the shapes without them.
macro_rules! relations {
    ($([$($I:ident)*])*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($I: Dim,)* Z: Dim + IntoDim<S::LastDim>, S: NonEmpty> IntoShape<S> for ($($I,)* Z,)
        where
            ($($I,)*): IntoShape<S::Init>,
        {
        }

        #[diagnostic::do_not_recommend]
        impl<$($I: Dim,)* Z: Dim + SameDim<S::LastDim>, S: NonEmpty> SameShape<S> for ($($I,)* Z,)
        where
            ($($I,)*): SameShape<S::Init>,
        {
            type Output = Append<
                <($($I,)*) as SameShape<S::Init>>::Output,
                <Z as SameDim<S::LastDim>>::Output,
            >;
        }

        #[diagnostic::do_not_recommend]
        impl<$($I: Dim,)* Z: Dim + StretchDim<S::LastDim>, S: NonEmpty> Broadcast<S> for ($($I,)* Z,)
        where
            ($($I,)*): Broadcast<S::Init>,
        {
            type Output = Append<
                <($($I,)*) as Broadcast<S::Init>>::Output,
                <Z as StretchDim<S::LastDim>>::Output,
            >;
        }

        #[diagnostic::do_not_recommend]
        impl<$($I: Dim,)* Z: Dim> Broadcast<()> for ($($I,)* Z,) {
            type Output = Self;
        }

        #[diagnostic::do_not_recommend]
        impl<$($I: Dim,)* Z: Dim + StretchDimTo<S::LastDim>, S: NonEmpty> BroadcastTo<S>
            for ($($I,)* Z,)
        where
            ($($I,)*): BroadcastTo<S::Init>,
        {
        }
    )*};
}

relations!([] [A] [A B] [A B C] [A B C D] [A B C D E] [A B C D E F] [A B C D E F G]);

/// Two shapes that are the same on every axis but `A`, along which they can be joined.
#[diagnostic::on_unimplemented(
    message = "cannot join the shapes `{Self}` and `{S}` along `{A}`",
    label = "both need that axis, and all their other axes must be the same",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait Concat<S, A, P = ()>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The shape of the result.
    type Output: Shape;
    #[doc(hidden)]
    type At: Position;
}

#[diagnostic::do_not_recommend]
impl<L, R, A, P, X: Position> Concat<R, A, P> for L
where
    L: Shape + HasAxis<A, P, At = X>,
    R: Shape + List<Rank = L::Rank>,
    Splice<X, L, (Unit,)>: SameShape<Splice<X, R, (Unit,)>>,
{
    const SEAL: Seal = Seal;
    type Output = Splice<
        X,
        <Splice<X, L, (Unit,)> as SameShape<Splice<X, R, (Unit,)>>>::Output,
        (<Sum<At<X, L>, At<X, R>> as Dim>::Along<At<X, L>>,),
    >;
    type At = X;
}

/// Two shapes that have the axis `A`, and are the same on every other.
#[diagnostic::on_unimplemented(
    message = "the shapes `{Self}` and `{S}` may differ only on the axis `{A}`",
    label = "both need that axis, and all their other axes must be the same",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait SameOffAxis<S, A, P = ()>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    type At: Position;
}

#[diagnostic::do_not_recommend]
impl<L: Concat<R, A, P>, R, A, P> SameOffAxis<R, A, P> for L {
    const SEAL: Seal = Seal;
    type At = L::At;
}
