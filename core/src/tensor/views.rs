//! The view operations that owners have too. The others are on `view()`.

use super::{Inline, Tensor};
use crate::layout::{Derived, StridesOf};
use crate::shape::rules::{self, prove};
use crate::shape::{AxisArg, ConstShape, MinRank, Permute, Transposed};
use crate::view::{Permuted, Row};
use crate::{Dim, Element, Host, Layout, Memory, RowMajor, Shape, View};

// Without `permute` and `transpose` here, those of `Expr` would answer, and they give no view.
macro_rules! views {
    ($([$($generics:tt)*] $ty:ty => $L:ty, $M:ty;)*) => {$(
        impl<T: Element, $($generics)*> $ty {
            /// The view at `index` of the first axis.
            ///
            /// # Panics
            ///
            /// If the index is out of range. A constant index is checked at build time.
            #[inline(always)]
            #[track_caller]
            pub fn at<I: Dim>(&self, index: I) -> Row<&T, S, $L, $M>
            where
                S: MinRank<1>,
            {
                const { prove(rules::index(S::OUTLINE, Some(0), I::STATIC)) };
                self.view().at(index.get())
            }

            /// A view with the axes reordered, as [`Span::permute`](crate::Span::permute) gives.
            #[inline(always)]
            pub fn permute<O: AxisArg, P>(&self, order: O) -> Permuted<&T, S, $L, $M, O::Key, P>
            where
                S: Permute<O::Key, P>,
            {
                const { prove(rules::distinct(S::ORDER, S::OUTLINE)) };
                // SAFETY: as was just proved.
                unsafe { self.view().reorder(order) }
            }

            /// A view with the last two axes exchanged.
            #[inline(always)]
            pub fn transpose(
                &self,
            ) -> View<'_, T, Transposed<S>, Derived<$L, Transposed<StridesOf<$L, T, S>>>, $M>
            where
                S: MinRank<2>,
            {
                self.view().transpose()
            }
        }
    )*};
}

views! {
    [S: Shape, M: Memory, L: Layout] Tensor<T, S, M, L> => L, M;
    [S: ConstShape] Inline<T, S> => RowMajor, Host;
}
