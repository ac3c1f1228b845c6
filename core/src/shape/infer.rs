//! Target shapes in which one extent may be left out.

use super::{Const, Dim, Extents, Quotient, Shape};
use crate::{Error, Result};

/// The extent that makes the number of elements come out right. `_` in [`extents!`](crate::extents!).
#[derive(Clone, Copy, Debug, Default)]
pub struct Infer;

pub trait Slot: Copy {
    const INFERRED: usize;
    type Given: Dim;
    type Or<D: Dim>: Dim;
    fn given(self) -> Self::Given;
}

impl<G: Dim> Slot for G {
    const INFERRED: usize = 0;
    type Given = G;
    type Or<D: Dim> = G;

    #[inline(always)]
    fn given(self) -> G {
        self
    }
}

impl Slot for Infer {
    const INFERRED: usize = 1;
    type Given = Const<1>;
    type Or<D: Dim> = D;

    #[inline(always)]
    fn given(self) -> Const<1> {
        Const
    }
}

/// A tuple of slots.
pub trait Slots: Copy {
    const INFERRED: usize;
    type Given: Shape;
    type Or<D: Dim>: Shape;
    fn given(self) -> Self::Given;
}

mod sealed {
    pub trait Sealed {}
    impl<T: super::Slots> Sealed for T {}
}

/// The argument of `reshape` and `unflatten`: a shape in which one extent may be [`Infer`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "write it with `extents![..]`, in which one extent may be `_`"
)]
pub trait ShapeArg: sealed::Sealed + Copy {
    /// The shape, when it holds `Count` elements.
    type Shape<Count: Dim>: Shape;
    /// The shape with 1 for the inferred extent.
    #[doc(hidden)]
    type Given: Shape;
    /// The same with a run-time extent there, for messages.
    #[doc(hidden)]
    type Written: Shape;
    /// One bit for each inferred extent.
    #[doc(hidden)]
    const INFERRED: usize;

    #[doc(hidden)]
    fn given(self) -> Self::Given;

    /// The extents that hold the elements of `source`.
    #[doc(hidden)]
    #[inline]
    fn resolve(self, op: &'static str, source: Extents) -> Result<Extents> {
        let (count, mut target) = (source.iter().product::<usize>(), self.given().extents());
        if Self::INFERRED != 0 {
            match target.count() {
                Some(given)
                    if Self::INFERRED.is_power_of_two() && given > 0 && count % given == 0 =>
                {
                    target[Self::INFERRED.trailing_zeros() as usize] = count / given;
                }
                _ => {
                    return Err(Error::Indivisible { op, shape: source.into(), by: target.into() });
                }
            }
        }
        if target.count() == Some(count) {
            Ok(target)
        } else {
            Err(Error::Reshape { op, from: source.into(), to: target.into() })
        }
    }
}

// In an impl for each rank, rustc would take seconds to prove that these quotients make a shape.
#[diagnostic::do_not_recommend]
impl<T: Slots> ShapeArg for T {
    type Shape<Count: Dim> = T::Or<Quotient<Count, <T::Given as Shape>::Count>>;
    type Given = T::Given;
    type Written = T::Or<usize>;
    const INFERRED: usize = T::INFERRED;

    #[inline(always)]
    fn given(self) -> Self::Given {
        Slots::given(self)
    }
}

macro_rules! targets {
    ($([$($A:ident $at:tt)*])*) => {$(
        impl<$($A: Slot),*> Slots for ($($A,)*) {
            type Given = ($($A::Given,)*);
            type Or<X: Dim> = ($($A::Or<X>,)*);
            const INFERRED: usize = 0 $(| $A::INFERRED << $at)*;

            #[inline(always)]
            #[allow(clippy::unused_unit, reason = "rank 0")]
            fn given(self) -> Self::Given {
                ($(Slot::given(self.$at),)*)
            }
        }
    )*};
}

targets! {
    []
    [A 0]
    [A 0 B 1]
    [A 0 B 1 C 2]
    [A 0 B 1 C 2 D 3]
    [A 0 B 1 C 2 D 3 E 4]
    [A 0 B 1 C 2 D 3 E 4 F 5]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7]
}
