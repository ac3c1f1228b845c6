//! The cases through tenspan's public API.

use tenspan::prelude::*;
use tenspan::reduce::{Max, Sum, Var};
use tenspan::{Reducer, Result};
use tenspan_benches::formulas::{self, Input, Output, view};
use tenspan_benches::{Case, Op};

fn run<T: Element, U: Element>(
    input: &[T],
    output: &mut [U],
    work: impl FnOnce(Input<T, Host>, Output<U, Host>) -> Result<()>,
) {
    const FITS: &str = "a case's shapes agree";
    let (read, written) = ((input.len(),), (output.len(),));
    work(View::new(input, read).expect(FITS), ViewMut::new(output, written).expect(FITS))
        .expect(FITS);
}

pub fn copy<T: Scalar>(case: &Case, input: &[T], output: &mut [T]) {
    run(input, output, |input, output| {
        let x = view(case, input)?;
        output.try_reshape(x.shape())?.assign(x)
    });
}

pub fn cast<T: Scalar, U: Scalar>(case: &Case, input: &[T], output: &mut [U]) {
    run(input, output, |input, output| {
        let x = view(case, input)?;
        output.try_reshape(x.shape())?.assign(x.cast())
    });
}

pub fn normalise<T: Scalar, U: Scalar>(case: &Case, input: &[T], output: &mut [U]) {
    run(input, output, |input, output| {
        let x = view(case, input)?;
        output.try_reshape(x.shape())?.assign(((x.cast::<f32>() - 114.0) * 0.017).cast())
    });
}

pub fn sum<T: Number>(case: &Case, input: &[T], output: &mut [T::Accumulator]) {
    reduce(Sum, case, input, output);
}

pub fn max<T: Number>(case: &Case, input: &[T], output: &mut [T]) {
    reduce(Max, case, input, output);
}

pub fn var<T: Float>(case: &Case, input: &[T], output: &mut [T::Accumulator]) {
    reduce(Var, case, input, output);
}

fn reduce<T: Scalar, R: Reducer<T>>(
    reducer: R,
    case: &Case,
    input: &[T],
    output: &mut [R::Output],
) {
    let (Op::Sum(axis) | Op::Max(axis) | Op::Var(axis)) = case.op else {
        unreachable!("not a reduction")
    };
    run(input, output, |input, output| formulas::reduce(reducer, axis, case, input, output));
}

pub fn apply<T: Float>(case: &Case, input: &[T], output: &mut [T]) {
    let Op::Apply(formula) = case.op else { unreachable!("not a formula") };
    run(input, output, |input, output| formulas::apply(formula, case, input, output));
}
