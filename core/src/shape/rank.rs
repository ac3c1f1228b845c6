//! Bounds on the number of axes.

use core::ops::Add;

use typenum::{IsLessOrEqual, True, U8};

use super::list::List;

/// A shape of rank `N`.
#[diagnostic::on_unimplemented(message = "the shape `{Self}` does not have rank {N}")]
pub trait HasRank<const N: usize>: List {}

/// A shape that stays within rank 8 when it gains as many axes as `S` has.
#[diagnostic::on_unimplemented(
    message = "the shape `{Self}` has no room for the axes `{S}`",
    label = "the result would have more than 8 axes"
)]
pub trait HasRoom<S>: List {}

#[diagnostic::do_not_recommend]
impl<A: List, B: List> HasRoom<B> for A where
    A::Rank: Add<B::Rank, Output: IsLessOrEqual<U8, Output = True>>
{
}

/// A shape of rank `N` or more.
#[diagnostic::on_unimplemented(
    message = "the shape `{Self}` has too few axes",
    label = "this needs rank {N} or more"
)]
pub trait MinRank<const N: usize>: List {}

macro_rules! minimums {
    ($($rank:literal $number:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S: List> MinRank<$rank> for S where
            typenum::$number: IsLessOrEqual<S::Rank, Output = True>
        {
        }
    )*};
}

minimums!(1 U1, 2 U2, 3 U3, 4 U4, 5 U5, 6 U6, 7 U7, 8 U8);

/// A shape with as many axes as `S`.
#[diagnostic::on_unimplemented(message = "the shapes `{Self}` and `{S}` differ in rank")]
pub trait SameRank<S>: List {}

#[diagnostic::do_not_recommend]
impl<A: List, B: List<Rank = A::Rank>> SameRank<B> for A {}

/// A shape with no more axes than `S`.
#[diagnostic::on_unimplemented(message = "the shape `{Self}` has more axes than `{S}`")]
pub trait RankAtMost<S>: List {}

#[diagnostic::do_not_recommend]
impl<A: List<Rank: IsLessOrEqual<B::Rank, Output = True>>, B: List> RankAtMost<B> for A {}
