//! The cases through tenspan's public API.

use tenspan::Reducer;
use tenspan::prelude::*;
use tenspan::reduce::{Max, Sum};
use tenspan_benches::Case;

use crate::Padded;

type Six = shape![_, _, _, _, _, _];

const FITS: &str = "a case's shapes agree";

fn view<'a, T: Element>(padded: &Padded<6>, input: &'a [T]) -> View<'a, T, Six, Strided> {
    View::with_element_strides(&input[padded.lowest..], padded.extents.into(), padded.strides)
        .expect(FITS)
}

fn operands<'a, T: Element, U: Element>(
    case: &Case,
    input: &'a [T],
    output: &'a mut [U],
) -> (View<'a, T, Six, Strided>, ViewMut<'a, U, Six>) {
    let x = view(&Padded::of(case), input);
    (x, ViewMut::new(output, x.shape()).expect(FITS))
}

pub fn copy<T: Scalar>(case: &Case, input: &[T], output: &mut [T]) {
    let (x, mut out) = operands(case, input, output);
    out.assign(x).expect(FITS);
}

pub fn cast<T: Scalar, U: Scalar>(case: &Case, input: &[T], output: &mut [U]) {
    let (x, mut out) = operands(case, input, output);
    out.assign(x.cast()).expect(FITS);
}

pub fn normalise<T: Scalar, U: Scalar>(case: &Case, input: &[T], output: &mut [U]) {
    let (x, mut out) = operands(case, input, output);
    out.assign(((x.cast::<f32>() - 114.0) * 0.017).cast()).expect(FITS);
}

pub fn sum<T: Number>(case: &Case, input: &[T], output: &mut [T::Accumulator]) {
    reduce(Sum, case, input, output);
}

pub fn max<T: Number>(case: &Case, input: &[T], output: &mut [T]) {
    reduce(Max, case, input, output);
}

fn reduce<T: Scalar, R: Reducer<T>>(
    reducer: R,
    case: &Case,
    input: &[T],
    output: &mut [R::Output],
) {
    let mut padded = Padded::of(case);
    let Some(axis) = padded.axis else {
        return output[0] = view(&padded, input).reduce_all(reducer).expect(FITS);
    };
    padded.extents[axis..].rotate_left(1);
    padded.strides[axis..].rotate_left(1);
    let [a, b, c, d, e, _] = padded.extents;
    let out = ViewMut::new(output, (a, b, c, d, e)).expect(FITS);
    view(&padded, input).reduce_into(reducer, Last, out).expect(FITS);
}
