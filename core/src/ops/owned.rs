//! Operators that never apply, so that an owner on their left gets an error with the remedy.

use core::ops;

use super::map::function_rows;
use crate::{Element, Layout, Memory, Shape, Tensor, ViewMut};

/// Nothing has it. As a bound on the right side it is checked late enough for its message to show,
/// and a result that hangs on it stops further errors.
#[diagnostic::on_unimplemented(
    message = "an operator cannot take an owned tensor or a mutable view on its left",
    label = "borrow the left side: write `&x`",
    note = "to change `x` in place, write `x.update(|x| ..)`"
)]
pub trait AfterOwner {
    type Never;
    fn never(self) -> Self::Never;
}

macro_rules! refusal {
    ([$a:ident] $($row:tt)*) => {};
    ([$a:ident $b:ident] $($row:tt)*) => {
        refusal!(Tensor<T, S, M, L>; $($row)*);
        refusal!(ViewMut<'_, T, S, L, M>; $($row)*);
    };
    ($ty:ty; $Trait:ident $method:ident) => {
        #[doc(hidden)]
        impl<T: Element, S: Shape, L: Layout, M: Memory, Rhs: AfterOwner> ops::$Trait<Rhs> for $ty {
            type Output = Rhs::Never;

            fn $method(self, rhs: Rhs) -> Rhs::Never {
                rhs.never()
            }
        }
    };
}

macro_rules! refusals {
    (operators {$($method:ident $Trait:ident($($argument:ident),+): $Bound:ident $bodies:tt)*} methods $methods:tt) => {
        $(refusal!([$($argument)+] $Trait $method);)*
    };
}

function_rows!(refusals);
