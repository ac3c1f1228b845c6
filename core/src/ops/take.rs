//! Reading at indices.

use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome};
use super::packing::Packing;
use super::stored::Stored;
use super::{Expr, IntoExpr};
use crate::host::algorithms;
use crate::program::{Algorithm, Bounds, Lookup, Routine, Source, on_host};
use crate::shape::position::number;
use crate::shape::rules::{self, Verdict, prove};
use crate::shape::{AxisArg, HasAxis, Replaced, SameOffAxis, SameShape};
use crate::{__message as message, Integer, IntoViewMut, MAX_RANK, Result, Shape, Space, Tensor};

/// With `waits`, a device finds a bad index before it writes.
///
/// # Safety
///
/// The indices are `I`, and the delivery is of the type of `x`. The ranks suit the lookup.
pub unsafe fn take_stored<I: Integer, M: Space, D: Delivery<M>>(
    op: &'static str,
    [x, indices]: [Source<'_, M::Handle>; 2],
    (lookup, waits): (Lookup, bool),
    to: D,
) -> Result<D::Output> {
    let extents = lookup.result(op, &x.extents, &indices.extents)?;
    let (algorithm, bounds) =
        (Algorithm::Take { lookup, waits }, Bounds::indices(op, lookup.axis, x.extents));
    let routine = Routine { op, algorithm, host: on_host!(M, algorithms::take::run::<I>) };
    // SAFETY: the target has the lookup's extents, so it is empty if the indices are.
    unsafe {
        to.deliver(Outcome { op, extents, packing: Packing::Any, like: Some(x) }, &mut |target| {
            match indices.count() {
                0 => Ok(()),
                _ => routine.run::<M>(&[*x, *indices], &[*target], Some(bounds)),
            }
        })
    }
}

/// # Safety
///
/// As for [`take_stored`].
unsafe fn take<I: Integer, M: Space, D: Delivery<M>>(
    [x, indices]: [Argument<'_, M::Handle>; 2],
    lookup: Lookup,
    to: D,
) -> Result<D::Output> {
    let op = if lookup.is_elementwise { "take_along" } else { "take" };
    let [x, indices] =
        Stored::<M>::pair(op, [(x, Packing::Any), (indices, Packing::Any)], to.like())?;
    // SAFETY: the caller's promise.
    unsafe { take_stored::<I, M, D>(op, [x.source(), indices.source()], (lookup, false), to) }
}

/// That the axes of indices of this rank fit in place of one axis.
pub(super) const fn has_room(tensor: usize, indices: usize) -> Verdict {
    match tensor - 1 + indices {
        ..=MAX_RANK => None,
        rank => Some(message!(
            "these indices name a result of ",
            rank,
            " axes, and the limit is ",
            MAX_RANK
        )),
    }
}

type Taken<E, A, I, P> = Replaced<<E as Expr>::Shape, A, I, P>;

/// Reading an expression at integer indices.
///
/// An index that is negative or too large is [`Error::Index`](crate::Error::Index). The host gives
/// that at once, and writes nothing. A GPU does not wait for the check: it touches nothing out of
/// bounds, and the error comes from the next wait that could see the result.
///
/// ```
/// use tenspan::prelude::*;
///
/// let x = Tensor::matrix([[10, 11, 12], [20, 21, 22]]);
/// assert_eq!(x.take(Last, &[2, 0])?.as_slice(), [12, 10, 22, 20]);
/// assert_eq!(x.take_along(Last, &Tensor::matrix([[2], [0]]))?.as_slice(), [12, 20]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Taking: Expr {
    /// The parts at `indices` along `axis`. The axes of the indices take that axis's place.
    fn take<'i, A: AxisArg, P, I>(
        self,
        axis: A,
        indices: I,
    ) -> Result<Tensor<Self::Element, Taken<Self, A::Key, I::Shape, P>, Self::Space>>
    where
        Self::Shape: HasAxis<A::Key, P>,
        I: IntoExpr<'i, Element: Integer, Memory = Self::Space>,
    {
        const { prove(has_room(Self::Shape::RANK, I::Shape::RANK)) };
        arguments!(x = self, indices: I);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            take::<I::Element, _, _>(
                [x, indices],
                Lookup { axis, is_elementwise: false },
                New::TENSOR,
            )
        }
    }

    /// As [`take`](Self::take), into an existing tensor.
    fn take_into<'i, 'o, A: AxisArg, P, I, Out>(self, axis: A, indices: I, out: Out) -> Result<()>
    where
        Self::Shape: HasAxis<A::Key, P>,
        I: IntoExpr<'i, Element: Integer, Memory = Self::Space>,
        Out: IntoViewMut<'o, Element = Self::Element, Memory = Self::Space>,
        Taken<Self, A::Key, I::Shape, P>: SameShape<Out::Shape>,
    {
        const { prove(has_room(Self::Shape::RANK, I::Shape::RANK)) };
        const { prove(rules::same(Taken::<Self, A::Key, I::Shape, P>::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(x = self, indices: I);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            take::<I::Element, _, _>(
                [x, indices],
                Lookup { axis, is_elementwise: false },
                Existing::new(out),
            )
        }
    }

    /// One element for each index, from the index's own row along `axis`. It takes what `argsort` gives.
    fn take_along<'i, A: AxisArg, P, I>(
        self,
        axis: A,
        indices: I,
    ) -> Result<Tensor<Self::Element, I::Shape, Self::Space>>
    where
        Self::Shape: SameOffAxis<I::Shape, A::Key, P>,
        I: IntoExpr<'i, Element: Integer, Memory = Self::Space>,
    {
        arguments!(x = self, indices: I);
        let axis = number::<<Self::Shape as SameOffAxis<I::Shape, A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            take::<I::Element, _, _>(
                [x, indices],
                Lookup { axis, is_elementwise: true },
                New::TENSOR,
            )
        }
    }

    /// As [`take_along`](Self::take_along), into an existing tensor.
    fn take_along_into<'i, 'o, A: AxisArg, P, I, Out>(
        self,
        axis: A,
        indices: I,
        out: Out,
    ) -> Result<()>
    where
        Self::Shape: SameOffAxis<I::Shape, A::Key, P>,
        I: IntoExpr<'i, Element: Integer, Memory = Self::Space, Shape: SameShape<Out::Shape>>,
        Out: IntoViewMut<'o, Element = Self::Element, Memory = Self::Space>,
    {
        const { prove(rules::same(I::Shape::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(x = self, indices: I);
        let axis = number::<<Self::Shape as SameOffAxis<I::Shape, A::Key, P>>::At>(axis);
        // SAFETY: the signature gives the element types and the ranks.
        unsafe {
            take::<I::Element, _, _>(
                [x, indices],
                Lookup { axis, is_elementwise: true },
                Existing::new(out),
            )
        }
    }
}

impl<E: Expr> Taking for E {}
