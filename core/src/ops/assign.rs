//! Running an expression into an existing tensor.

use super::lower::{AxisMap, Input, Lowering, Node};
use super::node::{Leaf, Own};
use super::{Lazy, Operand, run};
use crate::layout::{ByteStrides, Region};
use crate::shape::rules::{self, prove};
use crate::shape::{BroadcastTo, ConstShape, MAX_RANK, each_axis};
use crate::{Element, Error, Extents, Host, Inline, Layout, Result, Shape, Space, Tensor, ViewMut};

/// Checks that `value` fits `target`, where only its missing axes and those in `units` stretch.
#[cfg_attr(not(debug_assertions), inline(always))]
fn fits(op: &'static str, value: Extents, units: u8, target: Extents) -> Result<()> {
    let (added, mut fits, mut could_stretch) = (target.len() - value.len(), true, true);
    each_axis!(axis < value.len() => if value[axis] != target[added + axis] {
        could_stretch &= value[axis] == 1;
        fits &= could_stretch && units >> axis & 1 == 1;
    });
    match (fits, could_stretch) {
        (true, _) => Ok(()),
        (_, true) => Err(Error::NoStretch { op, left: value.into(), right: target.into() }),
        _ => Err(Error::ShapeMismatch { op, left: value.into(), right: target.into() }),
    }
}

/// Finds out whether each destination that a node reads is `target`, index for index.
struct OwnOnly<'a, H> {
    target: &'a Region<H>,
    holds: bool,
}

impl<H> Lowering<H> for OwnOnly<'_, H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn input(&mut self, _: Input<H>) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn counter(&mut self, _: ByteStrides) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn destination(&mut self, input: Input<H>) {
        let Region { address, dtype, extents, strides, .. } = *self.target;
        let own = AxisMap::identity(extents.len()).spread(&extents, &strides);
        self.holds &= input.address == address && input.dtype.size() == dtype.size();
        each_axis!(axis < MAX_RANK => self.holds &= input.strides[axis] == own[axis]);
    }
}

/// # Safety
///
/// `target` is the region of a mutable view of `T`, which only `Own` nodes can read meanwhile.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn write<T, M: Space, V: Operand<T, M>>(
    op: &'static str,
    target: &Region<M::Handle>,
    value: V,
) -> Result<()> {
    let node = value.operand();
    fits(op, node.extents()?, const { V::Shape::OUTLINE.units() }, target.extents)?;
    if V::Node::IN_PLACE {
        let mut check = OwnOnly { target, holds: true };
        node.lower(&AxisMap::identity(target.extents.len()), &mut check);
        if !check.holds {
            return Err(Error::OtherDestination { op });
        }
    }
    // SAFETY: the types agree and the extents were checked. Each input is a shared view, which the
    // mutable one excludes, or was just found to be the target at the same index.
    unsafe { M::assign(op, target, &node) }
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
                // SAFETY: `self` is borrowed mutably.
                unsafe { write("assign", &self.view_mut().region(), value) }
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
                // SAFETY: `self` is borrowed mutably.
                unsafe { write::<T, $M, T>("fill", &self.view_mut().region(), value) }
            }

            /// Works in place: `x.update(|x| x * 2.0 + &y)`. The closure gets the old values, which
            /// it can only use at their own index.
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
                const { prove(run::few_inputs::<V::Node>()) };
                let old = crate::View::from(self.view_mut());
                // SAFETY: `old` came from a mutable view, and goes only into an `Own` node. Nothing
                // but an update of these same elements runs one.
                unsafe { write("update", &old.region(), value(Lazy::new(Own(Leaf::new(old))))) }
            }
        }
    )*};
}

destinations! {
    [S: Shape, L: Layout, M: crate::Memory] ViewMut<'_, T, S, L, M> => M;
    [S: Shape, L: Layout, M: crate::Memory] Tensor<T, S, M, L> => M;
    [S: ConstShape] Inline<T, S> => Host;
}
