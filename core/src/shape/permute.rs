//! Orders of axes.

use super::list::{Append, Fill, Init, LastDim, List};
use super::position::{At, Fixed};
use super::{Extents, HasAxis, HasRank, MAX_RANK, Shape};
use crate::seal::Seal;
use crate::{Error, Result};

/// An order of the axes of a shape of rank `RANK`, chosen at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permutation<const RANK: usize>([usize; RANK]);

impl<const RANK: usize> Permutation<RANK> {
    /// The order in which axis `i` of the result is axis `order[i]` of the source.
    ///
    /// # Errors
    ///
    /// Unless `order` holds each number below `RANK` once.
    pub fn new(order: [usize; RANK]) -> Result<Self> {
        crate::shape_assert!(RANK <= MAX_RANK, "a tensor has at most 8 axes, not ", RANK);
        if (0..RANK).all(|axis| order.contains(&axis)) {
            return Ok(Self(order));
        }
        let order = Extents::from_fn(RANK, |at| order[at]);
        Err(Error::Permutation { op: "Permutation::new", order: order.into(), rank: RANK })
    }

    pub(super) fn padded(self) -> [usize; MAX_RANK] {
        core::array::from_fn(|at| self.0.get(at).copied().unwrap_or(0))
    }
}

/// A shape whose axes can be put in the order `Order`.
#[diagnostic::on_unimplemented(
    message = "`{Order}` is not an order of the axes of the shape `{Self}`",
    label = "list each axis once"
)]
pub trait Permute<Order, P = ()>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The shape of the result.
    type Output: Shape;
    #[doc(hidden)]
    type Apply<X: Shape>: Shape;
    /// Empty for an order that is chosen at run time. It may hold an axis twice.
    #[doc(hidden)]
    const ORDER: &'static [usize];
}

#[diagnostic::do_not_recommend]
impl<S: Shape + HasRank<RANK>, const RANK: usize> Permute<Permutation<RANK>> for S {
    const SEAL: Seal = Seal;
    type Output = S::Dyn;
    type Apply<X: Shape> = Fill<X, usize>;
    const ORDER: &'static [usize] = &[];
}

macro_rules! orders {
    ($($rank:literal: $($A:ident $P:ident),+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S, $($A, $P),+> Permute<($($A,)+), ($($P,)+)> for S
        where
            S: Shape + HasRank<$rank> $(+ HasAxis<$A, $P, At: Fixed>)+,
        {
            const SEAL: Seal = Seal;
            type Output = Self::Apply<S>;
            type Apply<X: Shape> = ($(At<<S as HasAxis<$A, $P>>::At, X>,)+);
            const ORDER: &'static [usize] = &[$(<S as HasAxis<$A, $P>>::At::NUMBER),+];
        }
    )*};
}

orders! {
    1: A PA;
    2: A PA, B PB;
    3: A PA, B PB, C PC;
    4: A PA, B PB, C PC, D PD;
    5: A PA, B PB, C PC, D PD, E PE;
    6: A PA, B PB, C PC, D PD, E PE, F PF;
    7: A PA, B PB, C PC, D PD, E PE, F PF, G PG;
    8: A PA, B PB, C PC, D PD, E PE, F PF, G PG, H PH;
}

/// `S` with its last two axes exchanged.
pub type Transposed<S> = Append<Append<Init<Init<S>>, LastDim<S>>, LastDim<Init<S>>>;
