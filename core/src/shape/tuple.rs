//! Tuples of extents as shapes.

use core::fmt::Debug;

use super::computed::{Operator, Scaled};
use super::indices::Indices;
use super::list::{Append, Join, Link, List, NonEmpty, Prepend, Zip};
use super::{
    Axis, Broadcast, BroadcastTo, Const, Dim, Extents, HasRank, MAX_RANK, Outline, Product,
    SameShape, Unit, each_axis,
};
use crate::choice::Choice;
use crate::{Error, Result};

/// A tuple of zero to eight [`Dim`]s.
///
/// The supertraits are the laws that let generic code combine a tensor with itself, with a scalar
/// and with its own reductions under the one bound `S: Shape`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "a shape is a tuple of up to 8 extents: write its type with `shape![..]` and its value \
            with `extents![..]`"
)]
pub trait Shape:
    List
    + Debug
    + PartialEq
    + Send
    + Sync
    + Unpin
    + 'static
    + SameShape<Self, Output = Self>
    + SameShape<<Self as Shape>::Dyn, Output = Self>
    + BroadcastTo<Self>
    + Broadcast<Self, Output = Self>
    + Broadcast<(), Output = Self>
    + Broadcast<<Self as Shape>::KeepLast, Output = Self>
    + Broadcast<<Self as Shape>::KeepAll, Output = Self>
    + Broadcast<<Self as Shape>::Row, Output = Self>
{
    /// The number of axes.
    const RANK: usize;
    /// The rank and the constant extents, for `const` code and for messages.
    const OUTLINE: Outline;
    #[doc(hidden)]
    const STATIC: [Option<usize>; MAX_RANK] = Self::OUTLINE.extents;

    /// `[usize; RANK]`.
    type Index: IndexOf<Self> + Default + Debug + PartialEq + AsRef<[usize]> + AsMut<[usize]>;
    /// `[isize; RANK]`.
    type Strides: Copy + Default + Debug + PartialEq + AsRef<[isize]> + AsMut<[isize]>;
    /// The number of elements, as an extent.
    type Count: Dim;
    /// The same rank with run-time extents only.
    type Dyn: Shape + SameShape<Self, Output = Self>;
    /// The shape that a reduction over `Keep(Last)` gives.
    type KeepLast: Shape + Broadcast<Self, Output = Self> + BroadcastTo<Self>;
    /// The shape that a reduction over `Keep(..)` gives.
    type KeepAll: Shape + Broadcast<Self, Output = Self> + BroadcastTo<Self>;
    /// The last axis alone, as the weights of a layer norm have it. At rank 0 it is rank 0.
    type Row: Shape + Broadcast<Self, Output = Self> + BroadcastTo<Self>;

    /// The shape with these extents.
    ///
    /// # Errors
    ///
    /// If the rank or a constant extent differs.
    #[inline]
    fn new(extents: &[usize]) -> Result<Self> {
        Self::checked("Shape::new", extents)
    }

    /// The extents as plain numbers.
    #[inline(always)]
    fn extents(self) -> Extents {
        Extents::from_array(Self::RANK, self.values())
    }

    /// Every index inside the shape, in row-major order.
    #[inline]
    fn indices(self) -> Indices<Self> {
        Indices::new(self)
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn checked(op: &'static str, extents: &[usize]) -> Result<Self> {
        let shape = Self::assume(|axis| extents.get(axis).copied().unwrap_or(0));
        let (values, mut same) = (shape.values(), extents.len() == Self::RANK);
        each_axis!(axis < Self::RANK => same = same && values[axis] == extents[axis]);
        if same {
            return Ok(shape);
        }
        Err(match Extents::new(extents) {
            Some(actual) if actual.len() == Self::RANK => {
                Error::ShapeMismatch { op, left: actual.into(), right: shape.extents().into() }
            }
            _ => Error::Rank { op, expected: Self::RANK, actual: extents.len() },
        })
    }
}

/// An index into a tensor of shape `S`: `[usize; RANK]`, or a `usize` at rank 1.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot index a tensor of shape `{S}`",
    note = "an index is an array with one `usize` for each axis; `at(i)` indexes the first axis alone"
)]
pub trait IndexOf<S>: sealed::Sealed + Copy {
    #[doc(hidden)]
    fn numbers(&self) -> &[usize];
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl<const N: usize> Sealed for [usize; N] {}
}

#[diagnostic::do_not_recommend]
impl<S: HasRank<N>, const N: usize> IndexOf<S> for [usize; N] {
    #[inline(always)]
    fn numbers(&self) -> &[usize] {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<S: HasRank<1>> IndexOf<S> for usize {
    #[inline(always)]
    fn numbers(&self) -> &[usize] {
        core::slice::from_ref(self)
    }
}

impl List for () {
    type Rank = typenum::U0;
    type Packed = ();
    type Head = Unit;
    type Tail = ();
    type Init = ();
    type LastDim = Unit;
    type Prepend<D: Dim> = (D,);
    type Append<D: Dim> = (D,);
    type Join<S: Shape> = S;
    type WithHead<D: Dim> = ();
    type Fill<D: Dim> = ();
    type Zip<O: Operator, S: Shape> = ();
    type Skip<S: Shape> = S;
    type Filter<Mask: Shape> = ();
    type RowMajor<Step: Dim> = ();
    type ColMajor<Step: Dim> = ();

    #[inline(always)]
    fn pack(self) {}

    #[inline(always)]
    fn unpack((): ()) {}

    #[inline(always)]
    fn assume(_: impl FnMut(usize) -> usize) {}

    #[inline(always)]
    fn values(self) -> [usize; MAX_RANK] {
        [0; MAX_RANK]
    }
}

#[diagnostic::do_not_recommend]
impl Shape for () {
    const RANK: usize = 0;
    const OUTLINE: Outline = Outline::EMPTY;
    type Index = [usize; 0];
    type Strides = [isize; 0];
    type Count = Const<1>;
    type Dyn = ();
    type KeepLast = ();
    type KeepAll = ();
    type Row = ();
}

#[diagnostic::do_not_recommend]
impl HasRank<0> for () {}

macro_rules! second {
    ($ignored:tt, $ty:ty) => {
        $ty
    };
}

macro_rules! count {
    ($only:ty) => { $only };
    ($head:ty, $($tail:ty),+) => { Product<$head, count!($($tail),+)> };
}

macro_rules! link {
    () => { () };
    ($head:ident $($tail:ident)*) => { Link($head, link!($($tail)*)) };
}

macro_rules! grown {
    (8, $($dim:ty),+) => { Self };
    ($rank:tt, $($dim:ty),+) => { ($($dim,)+) };
}

// The extents are listed three times: whole, as head and tail, and as init and last.
macro_rules! tuples {
    ($(
        $rank:tt $number:ident: $($D:ident $d:ident $at:tt),+;
        $H:ident | $($T:ident)*; $($I:ident)* | $Z:ident $last:tt;
    )*) => {$(
        impl<$($D: Dim),+> List for ($($D,)+) {
            type Rank = typenum::$number;
            type Packed = Link<$H, <Self::Tail as List>::Packed>;
            type Head = $H;
            type Tail = ($($T,)*);
            type Init = ($($I,)*);
            type LastDim = $Z;
            type Prepend<X: Dim> = grown!($rank, X, $($D),+);
            type Append<X: Dim> = grown!($rank, $($D,)+ X);
            type Join<S: Shape> = Prepend<$H, Join<Self::Tail, S>>;
            type WithHead<X: Dim> = (X, $($T,)*);
            type Fill<X: Dim> = ($(second!($D, X),)+);
            type Zip<O: Operator, S: Shape> = Prepend<O::Of<$H, S::Head>, Zip<O, Self::Tail, S::Tail>>;
            type Skip<S: Shape> = <Self::Tail as List>::Skip<S::Tail>;
            type Filter<Mask: Shape> = <<Mask::Head as Dim>::IsStatic as Choice>::Prepend<
                $H,
                <Self::Tail as List>::Filter<Mask::Tail>,
            >;
            type RowMajor<Step: Dim> = Append<<Self::Init as List>::RowMajor<Scaled<$Z, Step>>, Step>;
            type ColMajor<Step: Dim> = Prepend<Step, <Self::Tail as List>::ColMajor<Scaled<$H, Step>>>;

            #[inline(always)]
            fn pack(self) -> Self::Packed {
                let ($($d,)+) = self;
                link!($($d)+)
            }

            #[inline(always)]
            fn unpack(link!($($d)+): Self::Packed) -> Self {
                ($($d,)+)
            }

            #[inline(always)]
            fn assume(mut extent: impl FnMut(usize) -> usize) -> Self {
                ($($D::assume(extent($at)),)+)
            }

            #[inline(always)]
            fn values(self) -> [usize; MAX_RANK] {
                let mut values = [0; MAX_RANK];
                $(values[$at] = self.$at.get();)+
                values
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($D: Dim),+> Shape for ($($D,)+) {
            const RANK: usize = $rank;
            const OUTLINE: Outline = Outline::EMPTY$(.push::<$D>())+;
            type Index = [usize; $rank];
            type Strides = [isize; $rank];
            type Count = count!($($D),+);
            type Dyn = ($(second!($D, usize),)+);
            type KeepLast = ($($I,)* Unit,);
            type KeepAll = ($(second!($D, Unit),)+);
            type Row = ($Z,);
        }

        impl<$($D: Dim),+> NonEmpty for ($($D,)+) {
            type LastAxis = Axis<$last>;
        }

        #[diagnostic::do_not_recommend]
        impl<$($D: Dim),+> HasRank<$rank> for ($($D,)+) {}
    )*};
}

tuples! {
    1 U1: A a 0;
    A | ; | A 0;
    2 U2: A a 0, B b 1;
    A | B; A | B 1;
    3 U3: A a 0, B b 1, C c 2;
    A | B C; A B | C 2;
    4 U4: A a 0, B b 1, C c 2, D d 3;
    A | B C D; A B C | D 3;
    5 U5: A a 0, B b 1, C c 2, D d 3, E e 4;
    A | B C D E; A B C D | E 4;
    6 U6: A a 0, B b 1, C c 2, D d 3, E e 4, F f 5;
    A | B C D E F; A B C D E | F 5;
    7 U7: A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6;
    A | B C D E F G; A B C D E F | G 6;
    8 U8: A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6, H h 7;
    A | B C D E F G H; A B C D E F G | H 7;
}
