//! Results that hold an expression's values in other places.

use super::Expr;
use super::argument::{Argument, arguments};
use super::delivery::{Delivery, Existing, New, Outcome};
use super::packing::Packing;
use super::pad::{Margins, Pad, pad};
use super::stored::Stored;
use crate::layout::{Geometry, Region};
use crate::program::{Source, Target};
use crate::shape::position::number;
use crate::shape::rules::{self, prove};
use crate::shape::{AxisArg, DimAt, HasAxis, Product, Resized, SameShape};
use crate::{Dim, IntoViewMut, MAX_RANK, Result, Shape, Space, Tensor};

/// Copies a part of `x` to a part of `target`.
///
/// # Safety
///
/// The target is borrowed for writing, and each geometry is a view of its region.
unsafe fn copy<M: Space>(
    op: &'static str,
    (target, to): (&Region<M::Handle>, Geometry),
    (x, from): (&Stored<'_, M>, Geometry),
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { M::copy(op, &mut Target::new(target.part(to)), Source::new(x.region.part(from))) }
}

fn roll<M: Space, D: Delivery<M>>(
    x: Argument<'_, M::Handle>,
    axis: usize,
    shift: isize,
    to: D,
) -> Result<D::Output> {
    let (op, packing) = ("roll", Packing::Any);
    let x = Stored::<M>::of(op, x, packing, to.like())?;
    let (from, extents) = (x.region.geometry(), x.region.extents);
    let shift = shift.checked_rem_euclid(extents[axis] as isize).unwrap_or(0) as usize;
    let cut = extents[axis] - shift;
    // SAFETY: the two parts make up the target.
    unsafe {
        to.deliver(Outcome { op, extents, packing, like: Some(x.source()) }, &mut |target| {
            let to = target.geometry();
            copy(op, (target, to.slice(op, axis, shift..)?), (&x, from.slice(op, axis, ..cut)?))?;
            copy(op, (target, to.slice(op, axis, ..shift)?), (&x, from.slice(op, axis, cut..)?))
        })
    }
}

fn repeat<M: Space, D: Delivery<M>>(
    x: Argument<'_, M::Handle>,
    axis: usize,
    times: usize,
    to: D,
) -> Result<D::Output> {
    let (op, packing) = ("repeat", Packing::Any);
    let x = Stored::<M>::of(op, x, packing, to.like())?;
    let (from, mut extents) = (x.region.geometry(), x.region.extents);
    extents[axis] = extents[axis].saturating_mul(times);
    // SAFETY: both ways cover the target, with the copies of each step side by side.
    unsafe {
        to.deliver(Outcome { op, extents, packing, like: Some(x.source()) }, &mut |target| {
            let to = target.geometry();
            if to.is_empty() {
                return Ok(());
            }
            let nth = |at: usize| to.slice(op, axis, at..)?.step_by(op, axis, times as isize);
            if extents.len() == MAX_RANK {
                return (0..times).try_for_each(|at| copy(op, (target, nth(at)?), (&x, from)));
            }
            let (mut wide, mut from) = (nth(0)?.insert_axis(axis + 1), from.insert_axis(axis + 1));
            (wide.extents[axis + 1], from.extents[axis + 1]) = (times, times);
            wide.strides[axis + 1] = to.strides[axis];
            copy(op, (target, wide), (&x, from))
        })
    }
}

type Arranged<E, S> = Result<Tensor<<E as Expr>::Element, S, <E as Expr>::Space>>;
type Repeated<S, A, D, P> = Resized<S, A, Product<DimAt<S, A, P>, D>, P>;

/// New tensors with an expression's values in other places. Any element type will do.
///
/// ```
/// use tenspan::{Margin, Pad, prelude::*};
///
/// let x = Tensor::vector([1, 2, 3]);
/// assert_eq!(x.pad(Margin(Last, 2, 1), Pad::Reflect)?.as_slice(), [3, 2, 1, 2, 3, 2]);
/// assert_eq!(x.roll(Last, 1)?.as_slice(), [3, 1, 2]);
/// assert_eq!(x.repeat(Last, 2)?.as_slice(), [1, 1, 2, 2, 3, 3]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub trait Rearranging: Expr {
    /// Adds margins, which may be wider than their axis.
    ///
    /// # Errors
    ///
    /// If an empty axis is to be padded with its own values.
    fn pad<G: Margins<Self::Shape, P>, P>(
        self,
        margins: G,
        mode: Pad<Self::Element>,
    ) -> Arranged<Self, G::Padded> {
        arguments!(x = self);
        let mut widths = Default::default();
        margins.add_to(&mut widths);
        // SAFETY: the signature gives the element types and the axes.
        unsafe { pad(x, &widths, &mode, New::TENSOR) }
    }

    /// As [`pad`](Self::pad), into an existing tensor.
    fn pad_into<'o, G, P, Out>(self, margins: G, mode: Pad<Self::Element>, out: Out) -> Result<()>
    where
        G: Margins<Self::Shape, P, Padded: SameShape<Out::Shape>>,
        Out: IntoViewMut<'o, Element = Self::Element, Memory = Self::Space>,
    {
        const { prove(rules::same(G::Padded::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(x = self);
        let mut widths = Default::default();
        margins.add_to(&mut widths);
        // SAFETY: the signature gives the element types and the axes.
        unsafe { pad(x, &widths, &mode, Existing::new(out)) }
    }

    /// Moves each value `shift` steps along `axis`. What passes one end comes in at the other.
    fn roll<A: AxisArg, P>(self, axis: A, shift: isize) -> Arranged<Self, Self::Shape>
    where
        Self::Shape: HasAxis<A::Key, P>,
    {
        arguments!(x = self);
        roll(x, number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis), shift, New::TENSOR)
    }

    /// As [`roll`](Self::roll), into an existing tensor.
    fn roll_into<'o, A: AxisArg, P, Out>(self, axis: A, shift: isize, out: Out) -> Result<()>
    where
        Self::Shape: HasAxis<A::Key, P> + SameShape<Out::Shape>,
        Out: IntoViewMut<'o, Element = Self::Element, Memory = Self::Space>,
    {
        const { prove(rules::same(Self::Shape::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(x = self);
        roll(x, number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis), shift, Existing::new(out))
    }

    /// Repeats each step of `axis` so many `times`, which is any extent.
    fn repeat<A: AxisArg, P, D: Dim>(
        self,
        axis: A,
        times: D,
    ) -> Arranged<Self, Repeated<Self::Shape, A::Key, D, P>>
    where
        Self::Shape: HasAxis<A::Key, P>,
    {
        arguments!(x = self);
        repeat(x, number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis), times.get(), New::TENSOR)
    }

    /// As [`repeat`](Self::repeat), into an existing tensor.
    fn repeat_into<'o, A: AxisArg, P, D: Dim, Out>(self, axis: A, times: D, out: Out) -> Result<()>
    where
        Self::Shape: HasAxis<A::Key, P>,
        Repeated<Self::Shape, A::Key, D, P>: SameShape<Out::Shape>,
        Out: IntoViewMut<'o, Element = Self::Element, Memory = Self::Space>,
    {
        const { prove(rules::same(Repeated::<Self::Shape, A::Key, D, P>::OUTLINE, Out::Shape::OUTLINE)) };
        arguments!(x = self);
        let axis = number::<<Self::Shape as HasAxis<A::Key, P>>::At>(axis);
        repeat(x, axis, times.get(), Existing::new(out))
    }
}

impl<E: Expr> Rearranging for E {}
