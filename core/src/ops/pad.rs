//! Padding. It is a few copies, but for short rows on a device.

use core::ops::Range;

use super::argument::Argument;
use super::delivery::{Delivery, Outcome, fill};
use super::packing::Packing;
use super::run::erased;
use super::stored::Stored;
use crate::layout::{Geometry, Region};
use crate::program::{Algorithm, Border, Routine, Source, Target};
use crate::seal::Seal;
use crate::shape::position::number;
use crate::shape::{AxisArg, DimAt, HasAxis, Resized, Sum};
use crate::{Dim, Element, Error, MAX_RANK, Result, Shape, Space};

const OP: &str = "pad";
/// The bytes of the longest row whose margins would cost a device much as copies of their own.
const SHORT_ROW: usize = 1024;

/// What fills the margins of a row `a b c`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pad<T> {
    /// One value.
    Constant(T),
    /// `a a | a b c | c c`
    Edge,
    /// `c b | a b c | b a`
    Reflect,
    /// `b c | a b c | a b`
    Wrap,
}

/// An axis, and the extents to add before and after it: `Margin(Last, 3, 3)`.
#[derive(Clone, Copy, Debug)]
pub struct Margin<A, Before, After>(pub A, pub Before, pub After);

/// The elements before and after each axis.
pub type Widths = [[usize; 2]; MAX_RANK];

/// A [`Margin`] on an axis of the shape `S`, or a tuple of up to four.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a margin of the shape `{S}`",
    note = "write `Margin(axis, before, after)` for an axis that the shape has, or a tuple of those"
)]
pub trait Margins<S, P>: Copy {
    #[doc(hidden)]
    const SEAL: Seal;
    /// The shape with the margins.
    type Padded: Shape;
    #[doc(hidden)]
    fn add_to(self, widths: &mut Widths);
}

#[diagnostic::do_not_recommend]
impl<S, A: AxisArg, P, Before: Dim, After: Dim> Margins<S, P> for Margin<A, Before, After>
where
    S: Shape + HasAxis<A::Key, P>,
{
    const SEAL: Seal = Seal;
    type Padded = Resized<S, A::Key, Sum<Sum<DimAt<S, A::Key, P>, Before>, After>, P>;

    fn add_to(self, widths: &mut Widths) {
        let [before, after] = &mut widths[number::<S::At>(self.0)];
        (*before, *after) =
            (before.saturating_add(self.1.get()), after.saturating_add(self.2.get()));
    }
}

#[diagnostic::do_not_recommend]
impl<S, A: Margins<S, PA>, PA, B: Margins<A::Padded, PB>, PB> Margins<S, (PA, PB)> for (A, B) {
    const SEAL: Seal = Seal;
    type Padded = B::Padded;

    fn add_to(self, widths: &mut Widths) {
        self.0.add_to(widths);
        self.1.add_to(widths);
    }
}

macro_rules! as_pairs {
    ($($($A:ident $a:ident),+ => $Pairs:ty, $pairs:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S, P, $($A: Copy),+> Margins<S, P> for ($($A,)+)
        where
            $Pairs: Margins<S, P>,
        {
            const SEAL: Seal = Seal;
            type Padded = <$Pairs as Margins<S, P>>::Padded;

            fn add_to(self, widths: &mut Widths) {
                let ($($a,)+) = self;
                $pairs.add_to(widths);
            }
        }
    )*};
}

as_pairs! {
    A a, B b, C c => ((A, B), C), ((a, b), c);
    A a, B b, C c, D d => ((A, B), (C, D)), ((a, b), (c, d));
}

/// Part of a target, seen along one axis. `filled` is written, and is to grow to the axis's end.
struct Line<'a, M: Space> {
    target: &'a Region<M::Handle>,
    geometry: Geometry,
    axis: usize,
    filled: Range<usize>,
}

impl<M: Space> Line<'_, M> {
    fn part(&self, range: Range<usize>) -> Geometry {
        self.geometry.slice(OP, self.axis, range).expect("it is inside")
    }

    fn missing(&self) -> usize {
        self.geometry.extents[self.axis] - self.filled.end
    }

    /// The next `len` steps, which count as filled from now on.
    fn next(&mut self, len: usize) -> Region<M::Handle> {
        self.filled.end += len;
        self.target.part(self.part(self.filled.end - len..self.filled.end))
    }

    /// # Safety
    ///
    /// The target is borrowed for writing, and `from` is a filled part of it.
    unsafe fn append(&mut self, from: Geometry) -> Result<()> {
        let to = self.next(from.extents[self.axis]);
        // SAFETY: the caller's promise, and the next steps lie apart from the filled ones.
        unsafe { M::copy(OP, &mut Target::new(to), Source::new(self.target.part(from))) }
    }

    /// Fills the rest. The `len` steps before it are the source's own.
    ///
    /// # Safety
    ///
    /// The target is borrowed for writing, and holds `T`. Unless the mode is a constant, `len` > 0.
    unsafe fn extend<T: Element>(&mut self, mode: &Pad<T>, len: usize) -> Result<()> {
        let (missing, end) = (self.missing(), self.filled.end);
        // SAFETY: the caller's promise. Each source is a part of `filled`.
        unsafe {
            let period = match *mode {
                _ if missing == 0 => return Ok(()),
                Pad::Constant(value) => return fill::<T, M>(OP, &self.next(missing), value),
                Pad::Wrap => len,
                Pad::Reflect if len > 1 => {
                    let mirrored = self.part(end - 1 - missing.min(len - 1)..end - 1);
                    self.append(mirrored.flip(self.axis))?;
                    2 * (len - 1)
                }
                Pad::Edge | Pad::Reflect => {
                    let mut last = self.part(end - 1..end);
                    (last.extents[self.axis], last.strides[self.axis]) = (missing, 0);
                    return self.append(last);
                }
            };
            // Each round may double what is filled.
            while self.missing() > 0 {
                let back = self.filled.len() / period * period;
                let start = self.filled.end - back;
                self.append(self.part(start..start + back.min(self.missing())))?;
            }
        }
        Ok(())
    }
}

/// The algorithm that pads in one pass, if it can and if that is the faster way.
fn in_one_pass<T, H>(mode: &Pad<T>, widths: &Widths, target: &Region<H>) -> Option<Algorithm> {
    let border = match mode {
        Pad::Constant(_) => return None,
        Pad::Edge => Border::Edge,
        Pad::Reflect => Border::Reflect,
        Pad::Wrap => Border::Wrap,
    };
    let (extents, axes) = (target.extents, 0..target.extents.len());
    let is_narrow = |([before, after], extent): (&[usize; 2], &usize)| {
        *before.max(after) < extent - before - after
    };
    let row = axes.filter(|&it| extents[it] > 1).min_by_key(|&it| target.strides[it].abs())?;
    let suits = target.dtype.scalar().is_some()
        && target.count() <= 1 << 30
        && widths.iter().zip(&*extents).all(is_narrow)
        && widths[row] != [0; 2]
        && extents[row] * size_of::<T>() <= SHORT_ROW;
    suits.then(|| Algorithm::Pad { border, before: widths.map(|[before, _]| before) })
}

/// # Safety
///
/// The expression gives `T`, the delivery is of `T`, and only its axes have widths.
pub(super) unsafe fn pad<T: Element, M: Space, D: Delivery<M>>(
    x: Argument<'_, M::Handle>,
    widths: &Widths,
    mode: &Pad<T>,
    to: D,
) -> Result<D::Output> {
    let (inner, like) = x.survey()?;
    let mut extents = inner;
    for (axis, &[before, after]) in widths.iter().enumerate().take(inner.len()) {
        extents[axis] = inner[axis].saturating_add(before).saturating_add(after);
        if inner[axis] == 0 && extents[axis] > 0 && !matches!(mode, Pad::Constant(_)) {
            return Err(Error::Zero { op: OP, what: "extent", axis, shape: inner.into() });
        }
    }
    let own = |axis: usize| widths[axis][0]..widths[axis][0] + inner[axis];
    // The axes before `count` are cut to the source's own steps.
    let cut = |target: &Region<M::Handle>, count: usize| {
        (0..count).try_fold(target.geometry(), |part, axis| part.slice(OP, axis, own(axis)))
    };
    // SAFETY: the source goes to the middle. Then each axis, from the last, is filled to both ends
    // over all that is written so far, so every element is written before it is read. The single pass
    // writes every element too, and `in_one_pass` has checked what it asks of its operands.
    unsafe {
        to.deliver(Outcome { op: OP, extents, packing: Packing::Any, like }, &mut |target| {
            if M::HOST.is_none()
                && let Some(algorithm) = in_one_pass(mode, widths, target)
            {
                let x = Stored::<M>::of(OP, x, Packing::Any, Some(Source::new(*target)))?;
                let routine = Routine { op: OP, algorithm, host: None };
                return routine.run::<M>(&[x.region], &[*target], None);
            }
            erased::to_stretched::<M>(
                OP,
                x.0,
                0,
                Target::new(target.part(cut(target, inner.len())?)),
            )?;
            for axis in (0..inner.len()).rev() {
                let (geometry, [_, after]) = (cut(target, axis)?, widths[axis]);
                Line::<M> { target, geometry, axis, filled: own(axis) }
                    .extend(mode, inner[axis])?;
                let (geometry, filled) = (geometry.flip(axis), after..after + inner[axis]);
                Line::<M> { target, geometry, axis, filled }.extend(mode, inner[axis])?;
            }
            Ok(())
        })
    }
}
