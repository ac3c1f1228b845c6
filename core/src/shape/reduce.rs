//! The shape that a reduction leaves.

use core::ops::RangeFull;

use super::list::{Fill, List};
use super::position::{Fixed, Position, Splice};
use super::{Axis, Broadcast, Const, DynAxis, HasAxis, Keep, Last, Name, Shape, Unit};
use crate::seal::Seal;

/// A shape that can be reduced over the axes `A`. Every shape can be over [`Last`] and `..`.
#[diagnostic::on_unimplemented(
    message = "cannot reduce the shape `{Self}` over `{A}`",
    label = "no such axis"
)]
pub trait Reduce<A, P = ()>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The shape of the result.
    type Output: Shape;
    #[doc(hidden)]
    type WithUnits: Shape;
    /// `None` for one axis that is chosen at run time. It may hold an axis twice.
    #[doc(hidden)]
    const AXES: Option<&'static [usize]>;
}

/// A shape that broadcasts both ways with its reduction over `Keep(A)`.
///
/// It is the one bound that a function needs to be generic over an axis too:
///
/// ```
/// use tenspan::{prelude::*, shape::{AxisArg, KeepAxes}};
///
/// fn centre<A: AxisArg, P, S: Shape + KeepAxes<A::Key, P>>(
///     x: View<f32, S>,
///     axis: A,
/// ) -> tenspan::Result<Tensor<f32, S>> {
///     (x - &x.mean(Keep(axis))?).eval()
/// }
/// let x = Tensor::matrix([[1.0, 2.0], [3.0, 6.0]]);
/// assert_eq!(centre(x.view(), Axis::<0>)?.as_slice(), [-1.0, -2.0, 1.0, 2.0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot reduce the shape `{Self}` over `{A}`",
    label = "no such axis"
)]
pub trait KeepAxes<A, P = ()>:
    Reduce<Keep<A>, P, Output = <Self as KeepAxes<A, P>>::Kept>
    + Broadcast<<Self as KeepAxes<A, P>>::Kept, Output = Self>
{
    /// The shape with [`Unit`] on the reduced axes.
    type Kept: Shape + Broadcast<Self, Output = Self>;
}

#[diagnostic::do_not_recommend]
impl<S, A, P, K> KeepAxes<A, P> for S
where
    S: Reduce<Keep<A>, P, Output = K> + Broadcast<K, Output = S>,
    K: Shape + Broadcast<S, Output = S>,
{
    type Kept = K;
}

#[diagnostic::do_not_recommend]
impl<S: Reduce<A, P>, A, P> Reduce<Keep<A>, P> for S {
    const SEAL: Seal = Seal;
    type Output = S::WithUnits;
    type WithUnits = S::WithUnits;
    const AXES: Option<&'static [usize]> = S::AXES;
}

const NUMBERS: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7];

#[diagnostic::do_not_recommend]
impl<S: Shape> Reduce<RangeFull> for S {
    const SEAL: Seal = Seal;
    type Output = ();
    type WithUnits = S::KeepAll;
    const AXES: Option<&'static [usize]> = Some(NUMBERS.split_at(S::RANK).0);
}

// At rank 0 there is no last axis, and the one element is its own reduction.
#[diagnostic::do_not_recommend]
impl<S: Shape> Reduce<Last> for S {
    const SEAL: Seal = Seal;
    type Output = S::Init;
    type WithUnits = S::KeepLast;
    const AXES: Option<&'static [usize]> =
        Some(NUMBERS.split_at(S::RANK).0.split_at(S::RANK.saturating_sub(1)).1);
}

pub trait OneAxis {}
impl<const I: usize> OneAxis for Axis<I> {}
impl<const RANK: usize> OneAxis for DynAxis<RANK> {}
impl<N: Name> OneAxis for N {}

#[diagnostic::do_not_recommend]
impl<S: Shape + HasAxis<A, P>, A: OneAxis, P> Reduce<A, P> for S {
    const SEAL: Seal = Seal;
    type Output = Splice<S::At, S, ()>;
    type WithUnits = Splice<S::At, S, (Unit,)>;
    const AXES: Option<&'static [usize]> = match S::At::INDEX {
        Some(axis) => Some(NUMBERS.split_at(axis + 1).0.split_at(axis).1),
        None => None,
    };
}

/// `$list` with `$dim` on each of the axes.
macro_rules! marked {
    ($list:ty, $dim:ty;) => { $list };
    ($list:ty, $dim:ty; $A:ident $P:ident $($rest:ident)*) => {
        marked!(Splice<<S as HasAxis<$A, $P>>::At, $list, ($dim,)>, $dim; $($rest)*)
    };
}

macro_rules! lists {
    ($($($A:ident $P:ident),+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S, $($A, $P),+> Reduce<($($A,)+), ($($P,)+)> for S
        where
            S: Shape $(+ HasAxis<$A, $P, At: Fixed>)+,
        {
            const SEAL: Seal = Seal;
            type Output = S::Filter<marked!(Fill<S, Const<0>>, usize; $($A $P)+)>;
            type WithUnits = marked!(S, Unit; $($A $P)+);
            const AXES: Option<&'static [usize]> = Some(&[$(<S as HasAxis<$A, $P>>::At::NUMBER),+]);
        }
    )*};
}

lists! {
    A PA;
    A PA, B PB;
    A PA, B PB, C PC;
    A PA, B PB, C PC, D PD;
    A PA, B PB, C PC, D PD, E PE;
    A PA, B PB, C PC, D PD, E PE, F PF;
    A PA, B PB, C PC, D PD, E PE, F PF, G PG;
    A PA, B PB, C PC, D PD, E PE, F PF, G PG, H PH;
}
