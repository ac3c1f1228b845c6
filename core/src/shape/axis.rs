//! The ways to say which axis is meant.

use core::ops::RangeFull;

use typenum::{IsLess, IsLessOrEqual, True, U8};

use super::list::{List, NonEmpty, Prepend};
use super::position::{At, Fixed, Insert, Position, Splice};
use super::{Dim, HasRank, MAX_RANK, Name, Permutation, Shape, Unit};
use crate::seal::Seal;
use crate::{Error, Result};

/// An axis by number, counted from 0: `Axis::<1>`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axis<const I: usize>;

/// The last axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct Last;

/// Keeps the axes of a reduction, as [`Unit`], so that its result broadcasts with its source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keep<A>(pub A);

/// An axis of a shape of rank `RANK`, chosen at run time. Results have run-time extents only.
///
/// ```
/// use tenspan::{prelude::*, shape::DynAxis};
///
/// let x = Tensor::matrix([[1, 2, 3], [4, 5, 6]]);
/// assert_eq!(x.view().index_axis(DynAxis::new(1)?, 2).to_vec(), [3, 6]);
/// # Ok::<(), tenspan::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynAxis<const RANK: usize>(usize);

impl<const RANK: usize> DynAxis<RANK> {
    /// The axis with this number.
    ///
    /// # Errors
    ///
    /// If it is not below `RANK`.
    pub fn new(axis: usize) -> Result<Self> {
        if axis < RANK {
            Ok(Self(axis))
        } else {
            Err(Error::Axis { op: "DynAxis::new", axis, rank: RANK })
        }
    }

    /// The number of the axis.
    pub fn get(self) -> usize {
        self.0
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A value that names axes: [`Axis`], [`Last`], a [name](crate::dim!) or a [`DynAxis`]; and, where
/// several are taken, a tuple of axes, `..` for all, [`Keep`] or a [`Permutation`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name an axis",
    note = "write `Axis::<0>`, `Last`, a name from `dim!`, or `DynAxis::new(number)?`"
)]
pub trait AxisArg: sealed::Sealed + Copy {
    /// What bounds call it: the argument's own type, but for a name, whose value is a constructor.
    type Key;

    /// The numbers that are chosen at run time.
    #[doc(hidden)]
    #[inline(always)]
    fn chosen(self) -> [usize; MAX_RANK] {
        [0; MAX_RANK]
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $ty:ty => $key:ty $(, |$this:ident| $chosen:expr)?;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $ty {}
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> AxisArg for $ty {
            type Key = $key;
            $(
                #[inline(always)]
                fn chosen($this) -> [usize; MAX_RANK] {
                    $chosen
                }
            )?
        }
    )*};
}

arguments! {
    [const I: usize] Axis<I> => Self;
    [] Last => Self;
    [] RangeFull => Self;
    [F: Copy + Fn(usize) -> N, N: Name] F => F::Output;
    [const RANK: usize] DynAxis<RANK> => Self, |self| [self.0; MAX_RANK];
    [const RANK: usize] Permutation<RANK> => Self, |self| self.padded();
    [A: AxisArg] Keep<A> => Keep<A::Key>, |self| self.0.chosen();
}

macro_rules! lists {
    ($([$($A:ident)+])*) => {
        arguments!($([$($A: AxisArg),+] ($($A,)+) => ($($A::Key,)+);)*);
    };
}

lists!([A] [A B] [A B C] [A B C D] [A B C D E] [A B C D E F] [A B C D E F G] [A B C D E F G H]);

/// A shape that has the axis `A`.
///
/// `P` is the position of a name, which the compiler infers: a function that takes any shape with a
/// batch axis is `fn f<S: Shape + HasAxis<Batch, P>, P>`. A name that occurs twice needs the number.
#[diagnostic::on_unimplemented(
    message = "the shape `{Self}` has no axis `{A}`",
    label = "no such axis"
)]
pub trait HasAxis<A, P = ()>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    type At: Position;
}

#[diagnostic::do_not_recommend]
impl<S: List, const I: usize> HasAxis<Axis<I>> for S
where
    Axis<I>: Fixed<Number: IsLess<S::Rank, Output = True>>,
{
    const SEAL: Seal = Seal;
    type At = Axis<I>;
}

#[diagnostic::do_not_recommend]
impl<S: NonEmpty> HasAxis<Last> for S {
    const SEAL: Seal = Seal;
    type At = S::LastAxis;
}

#[diagnostic::do_not_recommend]
impl<S: HasRank<RANK> + NonEmpty, const RANK: usize> HasAxis<DynAxis<RANK>> for S {
    const SEAL: Seal = Seal;
    type At = DynAxis<RANK>;
}

macro_rules! names {
    ($($index:literal)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S: Shape, N: Name> HasAxis<N, Axis<$index>> for S
        where
            Axis<$index>: Position<At<S> = N>,
        {
            const SEAL: Seal = Seal;
            type At = Axis<$index>;
        }
    )*};
}

names!(0 1 2 3 4 5 6 7);

/// A shape that can take a new axis, which then is the result's axis `A`.
#[diagnostic::on_unimplemented(
    message = "cannot insert an axis into the shape `{Self}` at `{A}`",
    label = "the position must be at most the rank, and the rank below 8"
)]
pub trait Insertion<A>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    type At: Position;
}

#[diagnostic::do_not_recommend]
impl<S: List<Rank: IsLess<U8, Output = True>>, const I: usize> Insertion<Axis<I>> for S
where
    Axis<I>: Fixed<Number: IsLessOrEqual<S::Rank, Output = True>>,
{
    const SEAL: Seal = Seal;
    type At = Axis<I>;
}

#[diagnostic::do_not_recommend]
impl<S: List<Rank: IsLess<U8, Output = True>, Prepend<Unit>: NonEmpty>> Insertion<Last> for S {
    const SEAL: Seal = Seal;
    type At = <Prepend<Unit, S> as NonEmpty>::LastAxis;
}

#[diagnostic::do_not_recommend]
impl<S, const RANK: usize> Insertion<DynAxis<RANK>> for S
where
    S: List<Rank: IsLess<U8, Output = True>, Prepend<Unit>: HasRank<RANK>>,
{
    const SEAL: Seal = Seal;
    type At = DynAxis<RANK>;
}

/// The extent of `S` on the axis `A`.
pub type DimAt<S, A, P = ()> = At<<S as HasAxis<A, P>>::At, S>;
/// `S` without the axis `A`.
pub type Removed<S, A, P = ()> = Splice<<S as HasAxis<A, P>>::At, S, ()>;
/// `S` with the axes of the shape `New` in place of the axis `A`.
pub type Replaced<S, A, New, P = ()> = Splice<<S as HasAxis<A, P>>::At, S, New>;
/// `S` with the extent `D` on the axis `A`. If `D` is a plain `usize`, a named axis keeps its name.
pub type Resized<S, A, D = usize, P = ()> = Replaced<S, A, (<D as Dim>::Along<DimAt<S, A, P>>,), P>;
/// `S` with a new axis `A` of extent `D`.
pub type Inserted<S, A, D = Unit> = Insert<<S as Insertion<A>>::At, S, D>;
