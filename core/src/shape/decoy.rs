//! Impls that never apply, for the sake of error messages.
//!
//! When one impl alone could apply, rustc takes it and reports the bounds inside it that fail: parts
//! of shapes, and the same mistake twice. With two it tries both and reports the relation itself.

use super::{
    Broadcast, BroadcastTo, Concat, IntoShape, MatMul, Permute, Reduce, SameShape, Shape,
    list::List,
};
use crate::Axis;
use crate::seal::Seal;

pub struct Decoy<S>(S);
pub trait Never {}

macro_rules! decoys {
    ($($Trait:ident<$($parameter:ident),*> { $($items:tt)* })*) => {$(
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<S: List, $($parameter),*> $Trait<$($parameter),*> for S
        where
            Decoy<S>: Never,
        {
            $($items)*
        }
    )*};
}

decoys! {
    IntoShape<B> {}
    SameShape<B> { type Output = (); }
    Broadcast<B> { type Output = (); }
    BroadcastTo<B> {}
    Concat<B, A, P> {
        const SEAL: Seal = Seal;
        type Output = ();
        type At = Axis<0>;
    }
    MatMul<B> {
        const SEAL: Seal = Seal;
        type Output = ();
    }
    Permute<O, P> {
        const SEAL: Seal = Seal;
        type Output = ();
        type Apply<X: Shape> = ();
        const ORDER: &'static [usize] = &[];
    }
    Reduce<A, P> {
        const SEAL: Seal = Seal;
        type Output = ();
        type WithUnits = ();
        const AXES: Option<&'static [usize]> = None;
    }
}
