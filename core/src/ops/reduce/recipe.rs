//! What an operation on rows adds to a program: one fold, or a formula of several.

use core::marker::PhantomData;

use num_traits::Float as _;

use super::fold::Fold;
use super::picks::{Extreme, Locating};
use super::sums::Summing;
use crate::element::Arithmetic;
use crate::host::direct::{Items, tally};
use crate::ops::map::kinds::{
    Add, BitOr, Equal, Exp, Ln, Maximum, Minimum, Mul, NotEqual, Recip, Sub,
};
use crate::ops::node::Lowering;
use crate::program::{AxisMap, AxisSet, Id, Twin};
use crate::{Extents, Float, Mask, Scalar};

/// The rows of a node: its extents, the axes that make up a row, and where those are in the result.
pub struct Rows {
    pub extents: Extents,
    pub axes: AxisSet,
    pub map: AxisMap,
}

/// An operation on each row.
pub trait Recipe: Copy + 'static {
    type Item: Scalar;
    type Output: Scalar;

    /// The most inputs, values and folds that `lower` adds.
    const ADDS: [usize; 3] = [0, 1, 1];
    /// Whether it gives a value for each item, and not one for the row.
    const KEEPS_ROW: bool = false;
    /// The fold, if `lower_alone` and `tally` run only one.
    const FOLD: Option<Twin> = None;

    /// Adds its values for the rows of `x`, with loops for the host if `HOST`.
    fn lower<H: Copy, const HOST: bool>(to: &mut Lowering<'_, '_, H>, x: Id, rows: &Rows) -> Id;

    /// As `lower`, for the result of a program that has no other fold.
    fn lower_alone<H: Copy, const HOST: bool>(
        to: &mut Lowering<'_, '_, H>,
        x: Id,
        rows: &Rows,
    ) -> Id {
        Self::lower::<H, HOST>(to, x, rows)
    }

    /// The result for one row on the host, with no scratch memory.
    fn tally(_: impl Items<Self::Item>) -> Self::Output {
        unreachable!("not a single fold")
    }
}

/// The fold `F`.
#[derive(Clone, Copy)]
pub struct Plain<F>(PhantomData<F>);

impl<F: Fold> Recipe for Plain<F> {
    type Item = F::Item;
    type Output = F::Output;
    const FOLD: Option<Twin> = Some(F::TWIN);

    fn lower<H: Copy, const HOST: bool>(to: &mut Lowering<'_, '_, H>, x: Id, rows: &Rows) -> Id {
        to.fold::<F, HOST>(x, rows)
    }

    #[inline(always)]
    fn tally(items: impl Items<F::Item>) -> F::Output {
        tally::<F>(items)
    }
}

pub const fn is_double<T: Scalar>() -> bool {
    T::DTYPE.is_float() && size_of::<T>() == 8
}

/// The fold `Wide` for `f64`, and `Narrow` for the others.
#[derive(Clone, Copy)]
pub struct ByWidth<Narrow, Wide>(PhantomData<(Narrow, Wide)>);

impl<A: Fold, B: Fold<Item = A::Item, Output = A::Output>> Recipe for ByWidth<A, B> {
    type Item = A::Item;
    type Output = A::Output;
    const FOLD: Option<Twin> = Some(if !is_double::<A::Item>() { A::TWIN } else { B::TWIN });

    fn lower<H: Copy, const HOST: bool>(to: &mut Lowering<'_, '_, H>, x: Id, rows: &Rows) -> Id {
        if const { !is_double::<A::Item>() } {
            to.fold::<A, HOST>(x, rows)
        } else {
            to.fold::<B, HOST>(x, rows)
        }
    }

    #[inline(always)]
    fn tally(items: impl Items<A::Item>) -> A::Output {
        if const { !is_double::<A::Item>() } { tally::<A>(items) } else { tally::<B>(items) }
    }
}

/// The position of the first greatest item, or without `MAX` of the first least.
#[derive(Clone, Copy)]
pub struct Position<T, const MAX: bool>(PhantomData<T>);

impl<T: Scalar, const MAX: bool> Recipe for Position<T, MAX> {
    type Item = T;
    type Output = i64;
    const ADDS: [usize; 3] = [1, 9, 2];
    const FOLD: Option<Twin> = Some(Locating::<T, MAX>::TWIN);

    // The least position of the best item, so that the kernels for rows need know of no positions.
    fn lower<H: Copy, const HOST: bool>(to: &mut Lowering<'_, '_, H>, x: Id, rows: &Rows) -> Id {
        let best = to.fold::<Extreme<T, MAX>, HOST>(x, rows);
        let is_equal = to.binary::<Equal, T, HOST>(x, best);
        let is_nan = to.binary::<NotEqual, T, HOST>(x, x);
        let is_best = to.binary::<BitOr, Mask, HOST>(is_equal, is_nan);
        let along = |axis| if rows.axes.contains(axis) { rows.extents[axis] } else { 1 };
        let position = to.counter(&Extents::from_fn(rows.extents.len(), along), &rows.map).id;
        let (position, none) = (to.cast::<u64, i64, HOST>(position), to.literal(i64::MAX));
        let candidates = to.select::<i64, HOST>([is_best, position, none]);
        to.fold::<Extreme<i64, false>, HOST>(candidates, rows)
    }

    fn lower_alone<H: Copy, const HOST: bool>(
        to: &mut Lowering<'_, '_, H>,
        x: Id,
        rows: &Rows,
    ) -> Id {
        to.fold::<Locating<T, MAX>, HOST>(x, rows)
    }

    #[inline(always)]
    fn tally(items: impl Items<T>) -> i64 {
        tally::<Locating<T, MAX>>(items)
    }
}

pub type Total<T> = Summing<T, <T as Arithmetic>::SumPart, false>;

/// The values that the softmax family shares, all of the type `A`.
struct Powers {
    /// The items less a shift that keeps their powers from overflowing.
    shifted: Id,
    powers: Id,
    sum: Id,
}

impl Powers {
    fn new<A: Float, H: Copy, const HOST: bool>(
        to: &mut Lowering<'_, '_, H>,
        x: Id,
        shift: Id,
        rows: &Rows,
    ) -> Self {
        let shifted = to.binary::<Sub, A, HOST>(x, shift);
        let powers = to.unary::<Exp, A, HOST>(shifted);
        Self { shifted, powers, sum: to.fold::<Total<A>, HOST>(powers, rows) }
    }
}

/// `softmax`, or with `LOG` `log_softmax`.
#[derive(Clone, Copy)]
pub struct Softmax<T, const LOG: bool>(PhantomData<T>);

impl<T: Float, const LOG: bool> Recipe for Softmax<T, LOG> {
    type Item = T;
    type Output = T;
    const ADDS: [usize; 3] = [0, 8, 2];
    const KEEPS_ROW: bool = true;

    fn lower<H: Copy, const HOST: bool>(to: &mut Lowering<'_, '_, H>, x: Id, rows: &Rows) -> Id {
        let x = to.cast::<T, T::Wide, HOST>(x);
        let max = to.fold::<Extreme<T::Wide, true>, HOST>(x, rows);
        let Powers { shifted, powers, sum } = Powers::new::<T::Wide, H, HOST>(to, x, max, rows);
        let result = if LOG {
            let log = to.unary::<Ln, T::Wide, HOST>(sum);
            to.binary::<Sub, T::Wide, HOST>(shifted, log)
        } else {
            // One division for the row costs less than one for each item.
            let share = to.unary::<Recip, T::Wide, HOST>(sum);
            to.binary::<Mul, T::Wide, HOST>(powers, share)
        };
        to.cast::<T::Wide, T, HOST>(result)
    }
}

/// `logsumexp`.
#[derive(Clone, Copy)]
pub struct LogOfPowers<T>(PhantomData<T>);

impl<T: Float> Recipe for LogOfPowers<T> {
    type Item = T;
    type Output = T::Wide;
    const ADDS: [usize; 3] = [0, 11, 2];

    fn lower<H: Copy, const HOST: bool>(to: &mut Lowering<'_, '_, H>, x: Id, rows: &Rows) -> Id {
        if rows.extents.contains(&0) {
            return to.literal(T::Wide::neg_infinity());
        }
        let x = to.cast::<T, T::Wide, HOST>(x);
        let max = to.fold::<Extreme<T::Wide, true>, HOST>(x, rows);
        // An infinite shift would turn an infinite result into NaN.
        let highest = <T::Wide as num_traits::Float>::max_value();
        let (low, high) = (to.literal(-highest), to.literal(highest));
        let raised = to.binary::<Maximum, T::Wide, HOST>(max, low);
        let shift = to.binary::<Minimum, T::Wide, HOST>(raised, high);
        let sum = Powers::new::<T::Wide, H, HOST>(to, x, shift, rows).sum;
        let log = to.unary::<Ln, T::Wide, HOST>(sum);
        to.binary::<Add, T::Wide, HOST>(log, shift)
    }
}
