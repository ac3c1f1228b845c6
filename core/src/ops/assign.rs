//! Running an expression into an existing tensor.

use super::node::{Leaf, Own};
use super::{Lazy, Operand, run};
use crate::program::{Serial, Target};
use crate::shape::rules::{self, prove};
use crate::shape::{BroadcastTo, ConstShape};
use crate::{Element, Host, Inline, Layout, Result, Shape, Space, Tensor, ViewMut};

#[cfg_attr(not(debug_assertions), inline(always))]
fn write<T, S: Shape, M: Space, V: Operand<T, M>>(
    op: &'static str,
    target: Target<'_, M::Handle>,
    value: V,
) -> Result<()> {
    let units = const { V::Shape::OUTLINE.units() };
    run::write::<_, S>(op, target, &value.operand(Serial::none), units).map(drop)
}

macro_rules! destinations {
    ($([$($generics:tt)*] $ty:ty => $M:ty;)*) => {$(
        impl<T: Element, $($generics)*> $ty {
            /// Runs an expression into these elements, with no temporary.
            ///
            /// # Errors
            ///
            /// If run-time extents do not match. Nothing is written then.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn assign<V: Operand<T, $M>>(&mut self, value: V) -> Result<()>
            where
                $M: Space,
                V::Shape: BroadcastTo<S>,
            {
                const { prove(rules::assign(V::Shape::OUTLINE, S::OUTLINE)) };
                const { prove(run::rule::<V::Node>()) };
                write::<T, S, $M, V>("assign", Target::of(self.view_mut()), value)
            }

            /// Sets every element to `value`.
            ///
            /// # Errors
            ///
            /// Only if a device fails.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn fill(&mut self, value: T) -> Result<()>
            where
                $M: Space,
            {
                write::<T, S, $M, T>("fill", Target::of(self.view_mut()), value)
            }

            /// Works in place: `x.update(|x| x * 2.0 + &y)`. The closure gets the old values, which
            /// it can use at their own index and in lazy reductions. Those see only old values.
            ///
            /// # Errors
            ///
            /// If run-time extents do not match. Nothing is written then.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn update<'s, V: Operand<T, $M>>(
                &'s mut self,
                value: impl FnOnce(Lazy<T, S, $M, Own<'s, T, $M>>) -> V,
            ) -> Result<()>
            where
                $M: Space,
                V::Shape: BroadcastTo<S>,
            {
                const { prove(rules::assign(V::Shape::OUTLINE, S::OUTLINE)) };
                const { run::require_room::<V::Node>() };
                let old = crate::View::from(self.view_mut());
                // SAFETY: `old` came from a mutable view, and goes only into an `Own` node. Nothing
                // but an update of these same elements runs one.
                let target = unsafe { Target::new(old.region()) };
                write::<T, S, $M, V>("update", target, value(Lazy::new(Own(Leaf::new(old)))))
            }
        }
    )*};
}

destinations! {
    [S: Shape, L: Layout, M: crate::Memory] ViewMut<'_, T, S, L, M> => M;
    [S: Shape, L: Layout, M: crate::Memory] Tensor<T, S, M, L> => M;
    [S: ConstShape] Inline<T, S> => Host;
}
