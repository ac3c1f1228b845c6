//! A case through the public API with run-time extents, in any memory space.
//!
//! Every case is seen at one rank, so that each formula is compiled once for each type.

use std::array::from_fn;

use tenspan::prelude::*;
use tenspan::shape::{DynAxis, Permutation};
use tenspan::{Memory, Reducer, Result};

use crate::{Case, EPSILON, Formula};

/// Every case has this rank, with extents of 1 in front.
pub(crate) const RANK: usize = 6;
pub(crate) type Full = shape![_, _, _, _, _, _];
/// A case's whole input.
pub type Input<'a, T, M> = View<'a, T, shape![_], RowMajor, M>;
/// A case's packed output.
pub type Output<'a, T, M> = ViewMut<'a, T, shape![_], RowMajor, M>;

/// The input, sliced and permuted.
pub fn view<'a, T: Element, M: Memory>(
    case: &Case,
    input: Input<'a, T, M>,
) -> Result<View<'a, T, Full, Strided, M>> {
    let padding = RANK - case.shape.len();
    let extent = |axis: usize| axis.checked_sub(padding).map_or(1, |axis| case.shape[axis]);
    let whole = input.slice(Last, ..case.shape.iter().product::<usize>())?;
    let mut view = whole.try_reshape(Full::from(from_fn(extent)))?.into_strided();
    for (axis, slice) in case.slice.iter().enumerate() {
        let axis = DynAxis::<RANK>::new(padding + axis)?;
        view = view.slice(axis, slice.range())?.step_by(axis, slice.step)?.into_strided();
    }
    let order =
        |axis: usize| axis.checked_sub(padding).map_or(axis, |at| padding + case.permute[at]);
    Ok(view.permute(Permutation::<RANK>::new(from_fn(order))?).into_strided())
}

/// The order of axes that makes one of the case's the last.
fn to_last(case: &Case, axis: usize) -> Result<Permutation<RANK>> {
    let mut order = from_fn(|axis| axis);
    order[RANK - case.shape.len() + axis..].rotate_left(1);
    Permutation::new(order)
}

/// Reduces along one axis, or all.
pub fn reduce<T: Scalar, R: Reducer<T>, M: Space>(
    reducer: R,
    axis: Option<usize>,
    case: &Case,
    input: Input<T, M>,
    output: Output<R::Output, M>,
) -> Result<()> {
    let x = view(case, input)?;
    let Some(axis) = axis else { return x.reduce_into(reducer, .., output.try_reshape(())?) };
    let x = x.permute(to_last(case, axis)?);
    let (a, b, c, d, e, _) = x.shape();
    x.reduce_into(reducer, Last, output.try_reshape((a, b, c, d, e))?)
}

/// Computes a formula in the accumulator type, and rounds once.
pub fn apply<T: Float, M: Space>(
    formula: Formula,
    case: &Case,
    input: Input<T, M>,
    output: Output<T, M>,
) -> Result<()> {
    let x = view(case, input)?;
    let mut out = output.try_reshape(x.shape())?;
    let parameter = |number| input.slice(Last, case.parameter(number));
    let epsilon = T::Accumulator::of(EPSILON);
    match formula {
        Formula::Softmax(axis) => {
            let order = to_last(case, axis)?;
            out.permute(order).assign(x.permute(order).softmax(Last))
        }
        Formula::LayerNorm => {
            let (x, weight, bias) = (x.cast::<T::Accumulator>(), parameter(0)?, parameter(1)?);
            let normal = (x - x.over(Last).mean()) * (x.over(Last).var() + epsilon).rsqrt();
            out.assign((normal * weight.cast() + bias.cast()).cast())
        }
        Formula::RmsNorm => {
            let (x, weight) = (x.cast::<T::Accumulator>(), parameter(0)?);
            let normal = x * ((x * x).over(Last).mean() + epsilon).rsqrt();
            out.assign((normal * weight.cast()).cast())
        }
        Formula::Gelu => out.assign(x.gelu()),
    }
}
