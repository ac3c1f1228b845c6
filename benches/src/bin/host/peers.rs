//! The cases in ndarray, mdarray and fast_transpose, each as its users would write it for speed.
//!
//! The peers get static ranks, and tenspan's conversions of single values, which vectorise.

use fast_transpose::{FlipMode, FlopMode};
use mdarray::expr::{self, Expression};
use mdarray::{DView, DViewMut, DenseMapping, Dyn, Rank, Shape, Strided, StridedMapping};
use ndarray::{ArrayView, ArrayViewMut, Axis, Dim, Dimension, RemoveAxis, ShapeBuilder, Zip};
use tenspan::{Number, Scalar};
use tenspan_benches::{Case, Op};

use crate::Contender;

/// The viewed input as a tensor of rank `N`, with extents of 1 in front.
struct Padded<const N: usize> {
    extents: [usize; N],
    /// In elements.
    strides: [isize; N],
    /// The first element, and the lowest in memory.
    first: usize,
    lowest: usize,
    /// The axis of a reduction.
    axis: Option<usize>,
}

impl<const N: usize> Padded<N> {
    fn of(case: &Case) -> Self {
        let (mut extents, mut strides, padding) = ([1; N], [0; N], N - case.shape.len());
        extents[padding..].copy_from_slice(&case.view_shape());
        strides[padding..].copy_from_slice(&case.view_strides());
        let below =
            extents.iter().zip(strides).map(|(&len, step)| (len - 1) as isize * step.min(0));
        let first = case.view_offset();
        let axis = match case.op {
            Op::Sum(axis) | Op::Max(axis) => axis.map(|axis| axis + padding),
            _ => None,
        };
        Self { extents, strides, first, lowest: first.wrapping_add_signed(below.sum()), axis }
    }
}

/// What a case does with one value, and for a reduction with two results.
trait Rule<T, U> {
    fn map(value: T) -> U;

    fn start() -> U {
        unreachable!("not a reduction")
    }

    fn join(_: U, _: U) -> U {
        unreachable!("not a reduction")
    }
}

struct Cast;
struct Normalise;
struct Sum;
struct Max;

impl<T: Scalar, U: Scalar> Rule<T, U> for Cast {
    fn map(value: T) -> U {
        value.cast()
    }
}

impl<T: Scalar, U: Scalar> Rule<T, U> for Normalise {
    fn map(value: T) -> U {
        ((value.cast::<f32>() - 114.0) * 0.017).cast()
    }
}

impl<T: Scalar, U: Number> Rule<T, U> for Sum {
    fn map(value: T) -> U {
        value.cast()
    }

    fn start() -> U {
        U::zero()
    }

    fn join(a: U, b: U) -> U {
        a + b
    }
}

impl<T: Number> Rule<T, T> for Max {
    fn map(value: T) -> T {
        value
    }

    fn start() -> T {
        T::min_value()
    }

    fn join(a: T, b: T) -> T {
        if a > b { a } else { b }
    }
}

/// `$function` at the least of the ranks 2, 4 and 6 that holds the case.
macro_rules! peer {
    ($case:expr, $name:literal, $function:ident::<$($ty:ty),*>) => {
        Contender {
            name: $name,
            run: match $case.shape.len() {
                ..=2 => $function::<2, $($ty),*>,
                3..=4 => $function::<4, $($ty),*>,
                _ => $function::<6, $($ty),*>,
            },
        }
    };
}

pub fn copy<T: Scalar>(case: &Case) -> Vec<Contender<T, T>> {
    let mut peers =
        vec![peer!(case, "ndarray", nd_copy::<T>), peer!(case, "mdarray", md_copy::<T>)];
    // The library takes only whole rows, from the view's first element on.
    if let ([1, pitch @ (1..)], [_, rows]) = (&case.view_strides()[..], &case.view_shape()[..])
        && case.view_offset() + *pitch as usize * rows <= case.input_count()
    {
        peers.push(Contender { name: "fast_transpose", run: transpose });
    }
    peers
}

pub fn cast<T: Scalar, U: Scalar>(case: &Case) -> Vec<Contender<T, U>> {
    vec![peer!(case, "ndarray", nd_map::<T, U, Cast>), peer!(case, "mdarray", md_map::<T, U, Cast>)]
}

pub fn normalise<T: Scalar, U: Scalar>(case: &Case) -> Vec<Contender<T, U>> {
    let ndarray = peer!(case, "ndarray", nd_map::<T, U, Normalise>);
    vec![ndarray, peer!(case, "mdarray", md_map::<T, U, Normalise>)]
}

pub fn sum<T: Number>(case: &Case) -> Vec<Contender<T, T::Accumulator>> {
    let ndarray = match T::DTYPE == <T::Accumulator as tenspan::Element>::DTYPE {
        true => peer!(case, "ndarray", nd_sum::<T>),
        false => peer!(case, "ndarray", nd_reduce::<T, T::Accumulator, Sum>),
    };
    vec![ndarray, peer!(case, "mdarray", md_reduce::<T, T::Accumulator, Sum>)]
}

pub fn max<T: Number>(case: &Case) -> Vec<Contender<T, T>> {
    let ndarray = peer!(case, "ndarray", nd_reduce::<T, T, Max>);
    vec![ndarray, peer!(case, "mdarray", md_reduce::<T, T, Max>)]
}

/// An ndarray shape of rank `N`.
type Ix<const N: usize> = Dim<[usize; N]>;

fn dim<D: Dimension>(values: &[usize]) -> D {
    let mut dim = D::zeros(values.len());
    dim.slice_mut().copy_from_slice(values);
    dim
}

fn nd_view<'a, const N: usize, T>(case: &Case, input: &'a [T]) -> ArrayView<'a, T, Ix<N>>
where
    Ix<N>: Dimension,
{
    let Padded { extents, strides, lowest, .. } = Padded::<N>::of(case);
    let shape = dim::<Ix<N>>(&extents).strides(dim(&strides.map(isize::cast_unsigned)));
    ArrayView::from_shape(shape, &input[lowest..]).expect("the view lies in the input")
}

fn nd_out<D: Dimension, U>(shape: D, output: &mut [U]) -> ArrayViewMut<'_, U, D> {
    ArrayViewMut::from_shape(shape, output).expect("the output has the shape")
}

fn nd_copy<const N: usize, T: Scalar>(case: &Case, input: &[T], output: &mut [T])
where
    Ix<N>: Dimension,
{
    let view = nd_view::<N, T>(case, input);
    nd_out(view.raw_dim(), output).assign(&view);
}

fn nd_map<const N: usize, T: Scalar, U, R: Rule<T, U>>(case: &Case, input: &[T], output: &mut [U])
where
    Ix<N>: Dimension,
{
    let view = nd_view::<N, T>(case, input);
    Zip::from(nd_out(view.raw_dim(), output)).and(view).for_each(|to, &from| *to = R::map(from));
}

/// ndarray's own sums, which keep the element type.
fn nd_sum<const N: usize, T: Number>(case: &Case, input: &[T], output: &mut [T::Accumulator])
where
    Ix<N>: RemoveAxis,
{
    let view = nd_view::<N, T>(case, input);
    match Padded::<N>::of(case).axis {
        None => output[0] = view.sum().cast(),
        Some(axis) => {
            let sums = view.sum_axis(Axis(axis));
            nd_out(sums.raw_dim(), output).zip_mut_with(&sums, |to, from| *to = from.cast());
        }
    }
}

fn nd_reduce<const N: usize, T: Scalar, U: Scalar, R: Rule<T, U>>(
    case: &Case,
    input: &[T],
    output: &mut [U],
) where
    Ix<N>: RemoveAxis,
{
    let (view, add) = (nd_view::<N, T>(case, input), |sum, &value: &T| R::join(sum, R::map(value)));
    let Some(axis) = Padded::<N>::of(case).axis.map(Axis) else {
        return output[0] = view.fold(R::start(), add);
    };
    let mut out = nd_out(view.raw_dim().remove_axis(axis), output);
    if view.stride_of(axis).abs() == 1 {
        Zip::from(out).and(view.lanes(axis)).for_each(|to, lane| *to = lane.fold(R::start(), add));
    } else {
        out.fill(R::start());
        view.axis_iter(axis).for_each(|part| out.zip_mut_with(&part, |to, it| *to = add(*to, it)));
    }
}

fn md_view<'a, const N: usize, T>(padded: &Padded<N>, input: &'a [T]) -> DView<'a, T, N, Strided>
where
    [usize; N]: mdarray::IntoShape,
{
    let mapping = StridedMapping::new(Rank::<N>::from_dims(&padded.extents), &padded.strides);
    // SAFETY: a case's view lies in its input.
    unsafe { DView::<T, N, Strided>::new_unchecked(input.as_ptr().add(padded.first), mapping) }
}

fn md_out<const N: usize, U>(extents: [usize; N], output: &mut [U]) -> DViewMut<'_, U, N>
where
    [usize; N]: mdarray::IntoShape,
{
    assert_eq!(output.len(), extents.iter().product::<usize>());
    let mapping = DenseMapping::new(Rank::<N>::from_dims(&extents));
    // SAFETY: the output has as many elements as the shape.
    unsafe { DViewMut::<U, N>::new_unchecked(output.as_mut_ptr(), mapping) }
}

fn md_copy<const N: usize, T: Scalar>(case: &Case, input: &[T], output: &mut [T])
where
    [usize; N]: mdarray::IntoShape,
{
    let padded = Padded::<N>::of(case);
    md_out(padded.extents, output).assign(md_view(&padded, input));
}

fn md_map<const N: usize, T: Scalar, U, R: Rule<T, U>>(case: &Case, input: &[T], output: &mut [U])
where
    [usize; N]: mdarray::IntoShape,
{
    let padded = Padded::<N>::of(case);
    let (out, view) = (md_out(padded.extents, output), md_view(&padded, input));
    if view.is_contiguous() {
        let dense = mdarray::View::from(&input[padded.first..][..view.len()]);
        out.into_flat().zip(dense).for_each(|(to, &from)| *to = R::map(from));
    } else {
        out.zip(view).for_each(|(to, &from)| *to = R::map(from));
    }
}

fn md_reduce<const N: usize, T: Scalar, U: Scalar, R: Rule<T, U>>(
    case: &Case,
    input: &[T],
    output: &mut [U],
) where
    [usize; N]: mdarray::IntoShape,
{
    let padded = Padded::<N>::of(case);
    let (view, add) = (md_view(&padded, input), |sum, &value: &T| R::join(sum, R::map(value)));
    let Some(axis) = padded.axis else {
        return output[0] = expr::fold(view, R::start(), add);
    };
    let (mut at, along): (usize, Dyn) = (0, axis);
    if padded.strides[axis].abs() == 1 {
        view.lanes(along).for_each(|lane| {
            output[at] = expr::fold(lane, R::start(), add);
            at += 1;
        });
    } else {
        output.fill(R::start());
        view.axis_expr(along).for_each(|part| {
            let out = mdarray::ViewMut::from(&mut *output).into_shape(part.shape().clone());
            out.zip(part).for_each(|(to, value)| *to = add(*to, value));
        });
    }
}

fn transpose<T: Scalar>(case: &Case, input: &[T], output: &mut [T]) {
    let Padded { extents: [width, height], strides, first, .. } = Padded::<2>::of(case);
    let pitch = strides[1] as usize;
    let input = &input[first..][..pitch * height];
    macro_rules! call {
        ($function:ident) => {{
            // SAFETY: elements are plain data, and the arm's type has their size and alignment.
            let (from, to) = unsafe { (input.align_to().1, output.align_to_mut().1) };
            let modes = (FlipMode::NoFlip, FlopMode::Flop);
            fast_transpose::$function(from, pitch, to, height, width, height, modes.0, modes.1)
        }};
    }
    let result = match size_of::<T>() {
        1 => call!(transpose_plane),
        2 => call!(transpose_plane16),
        4 => call!(transpose_plane_f32),
        _ => {
            let modes = (FlipMode::NoFlip, FlopMode::Flop);
            fast_transpose::transpose_arbitrary(
                input, pitch, output, height, width, height, modes.0, modes.1,
            )
        }
    };
    result.expect("the buffers have the shape");
}
