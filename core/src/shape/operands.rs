//! The shapes that a matrix product and the operations on rows accept.

use super::list::{Append, Head, List, NonEmpty};
use super::{Broadcast, Dim, MinRank, SameDim, Shape, Unit};
use crate::seal::Seal;

/// A shape `[.., m, k]` that can be multiplied by `S`.
///
/// | `Self` | `S` | `Output` |
/// |---|---|---|
/// | `[.., k]` | `[k]` | `[..]` |
/// | `[.., k]` | `[k, n]` | `[.., n]` |
/// | `[.., m, k]` | `[.., k, n]` | `[.., m, n]`, where the batch axes broadcast |
#[diagnostic::on_unimplemented(
    message = "cannot multiply the shape `{Self}` by `{S}`",
    label = "the inner extents must be the same, and the batch axes must broadcast",
    note = "a matrix product takes `[.., m, k]` and `[.., k, n]`, or a vector `[k]`; is a \
            `transpose` or a `permute` missing?",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait MatMul<S>: List {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The shape of the product.
    type Output: Shape;
}

#[diagnostic::do_not_recommend]
impl<L: NonEmpty<LastDim: SameDim<K>>, K: Dim> MatMul<(K,)> for L {
    const SEAL: Seal = Seal;
    type Output = L::Init;
}

#[diagnostic::do_not_recommend]
impl<L: NonEmpty<LastDim: SameDim<K>>, K: Dim, N: Dim> MatMul<(K, N)> for L {
    const SEAL: Seal = Seal;
    type Output = Append<L::Init, N>;
}

macro_rules! batches {
    ($([$($B:ident)+])*) => {$(
        // `Unit` stands where the left operand has its rows, and stretches to them.
        #[diagnostic::do_not_recommend]
        impl<L, $($B: Dim,)+ K: Dim, N: Dim> MatMul<($($B,)+ K, N)> for L
        where
            L: MinRank<2> + List<LastDim: SameDim<K>, Init: Broadcast<($($B,)+ Unit)>>,
        {
            const SEAL: Seal = Seal;
            type Output = Append<<L::Init as Broadcast<($($B,)+ Unit)>>::Output, N>;
        }
    )*};
}

batches!([A] [A B] [A B C] [A B C D] [A B C D E] [A B C D E F]);

/// A shape with one row for each element of `S`, which has rank 1.
#[diagnostic::on_unimplemented(
    message = "the shape `{S}` is not one id for each row of the shape `{Self}`",
    label = "the ids need rank 1, and the extent of the first axis",
    note = "a name meets a constant only after `try_into_shape`"
)]
pub trait SameRows<S>: List {
    #[doc(hidden)]
    const SEAL: Seal;
}

#[diagnostic::do_not_recommend]
impl<S: NonEmpty, D: Dim> SameRows<(D,)> for S
where
    Head<S>: SameDim<D>,
{
    const SEAL: Seal = Seal;
}

/// `S` with `D` rows: the shape of a gather or of a maximum over runs.
pub type WithRows<S, D> = <S as List>::WithHead<D>;
