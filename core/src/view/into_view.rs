//! Arguments that stand for a view.

use super::{View, ViewMut};
use crate::{Const, Element, Host, Layout, Memory, RowMajor, Shape};

/// What a function can take as a [`View`]: a view, or a reference to a tensor, an array or a slice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be viewed as a tensor",
    note = "pass a view, or a reference to a tensor, an array or a slice; `eval` a lazy expression first"
)]
pub trait IntoView<'a>: Sized {
    /// The element type.
    type Element: Element;
    /// The shape.
    type Shape: Shape;
    /// The layout.
    type Layout: Layout;
    /// The memory.
    type Memory: Memory;

    /// The view.
    fn into_view(self) -> View<'a, Self::Element, Self::Shape, Self::Layout, Self::Memory>;
}

/// What a function can take as a [`ViewMut`]: one, or a mutable reference to a tensor, an array or a
/// slice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as a tensor",
    note = "pass a mutable view, or a mutable reference to a tensor, an array or a slice"
)]
pub trait IntoViewMut<'a>: IntoView<'a> {
    /// The view.
    fn into_view_mut(self) -> ViewMut<'a, Self::Element, Self::Shape, Self::Layout, Self::Memory>;
}

/// Implements the traits for `$ty`, from which `$view` makes a shared or a mutable view.
macro_rules! into_view {
    ([$($generics:tt)*] $ty:ty => $S:ty, $L:ty, $M:ty: |$this:ident| $view:expr) => {
        #[diagnostic::do_not_recommend]
        impl<'a, 'b, T: $crate::Element, $($generics)*> $crate::IntoView<'a> for $ty {
            type Element = T;
            type Shape = $S;
            type Layout = $L;
            type Memory = $M;

            #[inline(always)]
            #[allow(clippy::useless_conversion, reason = "the view may be shared already")]
            fn into_view($this) -> $crate::View<'a, T, $S, $L, $M> {
                $view.into()
            }
        }
    };
    (mut [$($generics:tt)*] $ty:ty => $S:ty, $L:ty, $M:ty: |$this:ident| $view:expr) => {
        $crate::view::into_view!([$($generics)*] $ty => $S, $L, $M: |$this| $view);

        #[diagnostic::do_not_recommend]
        impl<'a, 'b, T: $crate::Element, $($generics)*> $crate::IntoViewMut<'a> for $ty {
            #[inline(always)]
            fn into_view_mut($this) -> $crate::ViewMut<'a, T, $S, $L, $M> {
                $view
            }
        }
    };
}
pub(crate) use into_view;

into_view!([S: Shape, L: Layout, M: Memory] View<'a, T, S, L, M> => S, L, M: |self| self);
into_view!(mut [S: Shape, L: Layout, M: Memory] ViewMut<'a, T, S, L, M> => S, L, M: |self| self);
into_view!([const N: usize] &'a [T; N] => (Const<N>,), RowMajor, Host: |self| View::<T, (Const<N>,)>::from(self));
into_view!(mut [const N: usize] &'a mut [T; N] => (Const<N>,), RowMajor, Host: |self| ViewMut::<T, (Const<N>,)>::from(self));
into_view!([] &'a [T] => (usize,), RowMajor, Host: |self| View::<T, (usize,)>::from(self));
into_view!(mut [] &'a mut [T] => (usize,), RowMajor, Host: |self| ViewMut::<T, (usize,)>::from(self));
#[cfg(feature = "alloc")]
into_view!([] &'a alloc::vec::Vec<T> => (usize,), RowMajor, Host: |self| self.as_slice().into_view());
#[cfg(feature = "alloc")]
into_view!(mut [] &'a mut alloc::vec::Vec<T> => (usize,), RowMajor, Host: |self| self.as_mut_slice().into_view_mut());
into_view!([S: Shape, L: Layout, M: Memory] &'a View<'b, T, S, L, M> => S, L, M: |self| self.view());
into_view!([S: Shape, L: Layout, M: Memory] &'a ViewMut<'b, T, S, L, M> => S, L, M: |self| self.view());
into_view!(mut [S: Shape, L: Layout, M: Memory] &'a mut ViewMut<'b, T, S, L, M> => S, L, M: |self| self.view_mut());
