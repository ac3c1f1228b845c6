//! The matrix product.

use super::batches::{self, Stack};
use super::node::{Constant, Leaf, Node};
use super::{packed, run, stored};
use crate::layout::Region;
use crate::memory::{Contents, require_allocator};
use crate::program::{Serial, Source, Target};
use crate::shape::rules::{Verdict, prove};
use crate::shape::{ConstShape, MatMul, Outline};
use crate::{
    __message as message, Error, ErrorExtents, Extents, Host, Inline, IntoView, Layout, Memory,
    Number, OnHost, Result, Shape, Space, Tensor, View, ViewMut,
};

const OP: &str = "matmul";

/// The right operand's axis that meets the left one's last.
const fn inner_axis(rank: usize) -> usize {
    rank.saturating_sub(2)
}

/// Compares the computed extents, which the trait lets through.
pub(super) const fn rule(left: Outline, right: Outline) -> Verdict {
    let mut back = 1;
    while back <= left.rank() && (back == 1 || back <= right.rank()) {
        let i = left.rank() - back;
        let j = if back == 1 { inner_axis(right.rank()) } else { right.rank() - back };
        let stretches = back > 1 && (left.units() >> i | right.units() >> j) & 1 == 1;
        if let (Some(a), Some(b)) = (left.extent(i), right.extent(j))
            && a != b
            && back != 2
            && !stretches
        {
            return Some(message!(
                "cannot multiply the shape ",
                left,
                " by ",
                right,
                ": the extents ",
                a,
                " and ",
                b,
                " differ"
            ));
        }
        back += 1;
    }
    None
}

/// The checked extents of the product of tensors with the shapes `A` and `B`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn product<A: Shape, B: Shape>(left: Extents, right: Extents) -> Result<Extents> {
    if left[A::RANK - 1] != right[inner_axis(B::RANK)] {
        return Err(refuse(left, right, |op, left, right| Error::InnerExtent { op, left, right }));
    }
    let rank = match B::RANK {
        1 => A::RANK - 1,
        2 => A::RANK,
        _ => A::RANK.max(B::RANK),
    };
    let added = rank.saturating_sub(A::RANK);
    let mut result =
        Extents::from_fn(rank, |axis| axis.checked_sub(added).map_or(1, |at| left[at]));
    if B::RANK > 1 {
        result[rank - 1] = right[B::RANK - 1];
    }
    let units = const { (A::OUTLINE.units(), B::OUTLINE.units()) };
    for axis in 0..inner_axis(B::RANK) {
        let at = rank - B::RANK + axis;
        if at < added || units.0 >> (at - added) & 1 == 1 {
            result[at] = right[axis];
        } else if result[at] != right[axis] && units.1 >> axis & 1 == 0 {
            return Err(match result[at] == 1 || right[axis] == 1 {
                true => refuse(left, right, |op, left, right| Error::NoStretch { op, left, right }),
                false => {
                    refuse(left, right, |op, left, right| Error::ShapeMismatch { op, left, right })
                }
            });
        }
    }
    Ok(result)
}

/// Out of line, or the error's fields cut an `Inline` in the same `Result` into halves of vectors.
#[cold]
#[inline(never)]
fn refuse(
    left: Extents,
    right: Extents,
    error: fn(&'static str, ErrorExtents, ErrorExtents) -> Error,
) -> Error {
    error(OP, left.into(), right.into())
}

/// Writes the product to `target`.
///
/// # Safety
///
/// The regions hold `T`. The operands come from shared views. `target` can be written, overlaps
/// neither, and has the extents that [`product`] gave.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn multiply<T: Number, M: Space>(
    op: &'static str,
    target: &Region<M::Handle>,
    left: &Region<M::Handle>,
    right: &Region<M::Handle>,
) -> Result<()> {
    let (rows, columns) = (left.extents.len() > 1, right.extents.len() > 1);
    let batches = target.extents.len() - usize::from(rows) - usize::from(columns);
    let to = Stack::new(target, [rows, columns], batches);
    let (a, b) =
        (Stack::new(left, [rows, true], batches), Stack::new(right, [true, columns], batches));
    // SAFETY: the parts are matrices of the regions at the same batch index, and none is empty.
    // Together they cover the target.
    unsafe {
        if crate::host::count(&target.extents) == 0 {
            Ok(())
        } else if a.matrix[1].0 == 0 {
            let zero = Constant::<T, M>::new(T::zero(), Serial::NONE);
            run::write::<_, run::Unknown>(op, Target::new(*target), &zero, 0).map(drop)
        } else if batches == 0 {
            M::matmul::<T>(op, &to.part(0, 1, 0), &a.part(0, 1, 0), &b.part(0, 1, 0))
        } else {
            batches::multiply::<T, M>(op, &target.extents[..batches], [to, a, b])
        }
    }
}

/// Writes the product of tensors with the shapes `A` and `B` to a view.
///
/// # Safety
///
/// The regions hold `T`, and come from shared views of those shapes.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn write<T: Number, M: Space, A: Shape, B: Shape>(
    left: &Region<M::Handle>,
    right: &Region<M::Handle>,
    out: ViewMut<T, impl Shape, impl Layout, M>,
) -> Result<()> {
    let extents = product::<A, B>(left.extents, right.extents)?;
    if extents != out.extents() {
        return Err(refuse(extents, out.extents(), |op, left, right| Error::ShapeMismatch {
            op,
            left,
            right,
        }));
    }
    // SAFETY: a mutable view with the product's extents overlaps no shared view.
    unsafe { multiply::<T, M>(OP, &out.region(), left, right) }
}

#[inline]
pub(super) fn to_new<T: Number, M: Space, A: Shape, B: Shape, To: Shape>(
    left: &impl Node<Element = T, Memory = M>,
    right: &impl Node<Element = T, Memory = M>,
) -> Result<Tensor<T, To, M>> {
    let operands = stored::both::<_, A, _, B>(OP, (left, right), None)?;
    let (left, right) = (&operands[0].region, &operands[1].region);
    let shape = To::checked(OP, &product::<A, B>(left.extents, right.extents)?)?;
    // SAFETY: `operands` keeps the buffers alive. The new tensor has the product's extents, and
    // `multiply` writes all of it, or it is dropped.
    unsafe {
        let result = Tensor::allocate(OP, Some(left.handle), shape, Contents::Unset)?;
        multiply::<T, M>(OP, &result.region(), left, right)?;
        Ok(result)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn to_view<T: Number, M: Space, A: Shape, B: Shape>(
    left: &impl Node<Element = T, Memory = M>,
    right: &impl Node<Element = T, Memory = M>,
    out: ViewMut<T, impl Shape, impl Layout, M>,
) -> Result<()> {
    let [left, right] =
        stored::both::<_, A, _, B>(OP, (left, right), Some(Source::of(out.view())))?;
    // SAFETY: these are the values of the operands.
    unsafe { write::<T, M, A, B>(&left.region, &right.region, out) }
}

pub(super) type Product<A, B> = <A as MatMul<B>>::Output;

/// The methods that tensors and expressions share.
macro_rules! methods {
    ($vis:vis fn($this:ident: $This:ty) -> $T:ty, $S:ty, $M:ty, $Node:ty = $node:expr) => {
        /// The matrix product, in a new tensor. [`MatMul`](crate::shape::MatMul) lists the shapes:
        /// they may be vectors, matrices or batches, in any layout. Either side may be
        /// [an expression](crate::IntoExpr).
        ///
        /// Half floats accumulate in `f32` and are rounded once, and integers wrap.
        ///
        /// # Errors
        ///
        /// If run-time extents do not match, or there is no room.
        #[inline]
        $vis fn matmul<'r, B: $crate::IntoExpr<'r, Element = $T, Shape = R, Memory = $M>, R: Shape>(
            $this: $This,
            right: B,
        ) -> Result<Tensor<$T, $crate::ops::matmul::Product<$S, R>, $M>>
        where
            $T: Number,
            $M: Space,
            $S: $crate::shape::MatMul<R>,
        {
            use $crate::ops::{matmul, stored};
            const { prove(matmul::rule(<$S>::OUTLINE, R::OUTLINE)) };
            const { require_allocator::<$M>() };
            const { prove(stored::rule::<$Node, B::Node>()) };
            matmul::to_new::<$T, $M, $S, R, _>(&$node, &right.into_tree())
        }

        /// As [`matmul`](Self::matmul), into an existing tensor. On views it needs no allocator.
        ///
        /// # Errors
        ///
        /// If run-time extents do not match. Nothing is written then.
        #[cfg_attr(not(debug_assertions), inline(always))]
        $vis fn matmul_into<'r, 'o, B, Out>($this: $This, right: B, out: Out) -> Result<()>
        where
            $T: Number,
            $M: Space,
            B: $crate::IntoExpr<'r, Element = $T, Memory = $M>,
            Out: $crate::IntoViewMut<'o, Element = $T, Memory = $M>,
            $S: $crate::shape::MatMul<B::Shape, Output: $crate::shape::SameShape<Out::Shape>>,
        {
            use $crate::ops::{matmul, stored};
            use $crate::shape::rules::same;
            const { prove(matmul::rule(<$S>::OUTLINE, B::Shape::OUTLINE)) };
            const { prove(same(matmul::Product::<$S, B::Shape>::OUTLINE, Out::Shape::OUTLINE)) };
            const { prove(stored::rule::<$Node, B::Node>()) };
            matmul::to_view::<$T, $M, $S, B::Shape>(&$node, &right.into_tree(), out.into_view_mut())
        }
    };
}
pub(super) use methods;

macro_rules! products {
    ([$($generics:tt)*] $ty:ty => $M:ty) => {
        impl<T: crate::Element, $($generics)*> $ty {
            methods!(pub fn(self: &Self) -> T, S, $M, Leaf<T, $M> = Leaf::new(self.view()));

            /// As [`matmul`](Self::matmul), into a tensor that needs no heap. With constant extents
            /// of at most 8, it compiles to straight-line code, and up to 256 elements to its own loops.
            ///
            /// # Errors
            ///
            /// If run-time extents do not match.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn matmul_inline<'r, B: IntoView<'r, Element = T, Memory = $M>>(
                &self,
                right: B,
            ) -> Result<Inline<T, Product<S, B::Shape>>>
            where
                T: Number,
                $M: OnHost,
                S: MatMul<B::Shape, Output: ConstShape>,
            {
                const { prove(rule(S::OUTLINE, B::Shape::OUTLINE)) };
                let (left, right) = (on_host(self.view()), on_host(right.into_view()));
                if const { packed::suits::<S, B::Shape>() } {
                    return Ok(packed::of_views(left, right));
                }
                let mut result = Inline::zeros();
                // SAFETY: these are host views of those shapes.
                unsafe { write::<T, Host, S, B::Shape>(&left.region(), &right.region(), result.view_mut()) }?;
                Ok(result)
            }
        }
    };
}

/// Spells out what `OnHost` implies.
#[cfg_attr(not(debug_assertions), inline(always))]
fn on_host<T: Number, S: Shape, L: Layout, M: OnHost>(
    view: View<'_, T, S, L, M>,
) -> View<'_, T, S, L> {
    // SAFETY: the only memory that is `OnHost` is `Host`, so this is the same view.
    unsafe { View::from_region(view.region()) }
}

products!([S: Shape, L: Layout, M: Memory] View<'_, T, S, L, M> => M);
products!([S: Shape, L: Layout, M: Memory] ViewMut<'_, T, S, L, M> => M);
products!([S: Shape, L: Layout, M: Memory] Tensor<T, S, M, L> => M);
products!([S: ConstShape] Inline<T, S> => Host);
