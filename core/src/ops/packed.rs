//! The product of small matrices whose extents are constants, in loops that are compiled for them.

// Constant trip counts and plain indices are what lets the compiler keep a matrix in registers.
#![allow(clippy::needless_range_loop)]

use core::mem::MaybeUninit;

use super::map::kinds::{Add, Mul};
use crate::element::Arithmetic;
use crate::host::SMALL_PRODUCT as SMALL;
use crate::layout::Region;
use crate::shape::ConstShape;
use crate::{Inline, Layout, Number, Scalar, Shape, View};

/// The most elements of an operand that is copied to the stack. A blocked product wins beyond it.
const MOST: usize = 256;

/// The product of packed rows with a packed matrix or vector of the shape `R`.
///
/// It adds up whole rows of `right`, which suits vector instructions.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn product<T: Number, R: Shape, Out: ConstShape>(left: &[T], right: &[T]) -> Inline<T, Out> {
    let (inner, columns) = const { (extent::<R>(0), extent::<R>(1)) };
    let term = |a: T, b: T| T::Accumulator::run_body::<Mul>(a.cast(), b.cast());
    let (mut wide, mut result) = (Inline::<T::Accumulator, Out>::zeros(), Inline::zeros());
    let sums = wide.as_mut_slice();
    for row in 0..left.len().checked_div(inner).unwrap_or(0) {
        let (sums, factors) = (&mut sums[row * columns..], &left[row * inner..]);
        for column in 0..columns {
            sums[column] = term(factors[0], right[column]);
        }
        for at in 1..inner {
            for column in 0..columns {
                let term = term(factors[at], right[at * columns + column]);
                sums[column] = T::Accumulator::run_body::<Add>(sums[column], term);
            }
        }
    }
    let values = result.as_mut_slice();
    for at in 0..values.len() {
        values[at] = sums[at].cast();
    }
    result
}

/// An axis that is missing counts as 1.
const fn extent<S: Shape>(axis: usize) -> usize {
    match S::OUTLINE.extent(axis) {
        Some(extent) => extent,
        None => 1,
    }
}

/// Whether [`of_views`] is the way for these shapes. The host unrolls the smallest with no copy.
pub const fn suits<L: Shape, R: Shape>() -> bool {
    let is_long = extent::<L>(0) > SMALL || extent::<R>(0) > SMALL || extent::<R>(1) > SMALL;
    is_long && fits::<L>() && fits::<R>()
}

const fn fits<S: Shape>() -> bool {
    S::RANK <= 2 && matches!(S::OUTLINE.count(), Some(1..=MOST))
}

/// As [`product`], for host views in any layout.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn of_views<T: Number, R: Shape, Out: ConstShape>(
    left: View<T, impl Shape, impl Layout>,
    right: View<T, R, impl Layout>,
) -> Inline<T, Out> {
    let [a, b] = &mut [[MaybeUninit::uninit(); MOST]; 2];
    product::<T, R, Out>(pack(left, a), pack(right, b))
}

/// The elements of a vector or a matrix in row-major order, in `room` unless they lie so already.
#[cfg_attr(not(debug_assertions), inline(always))]
fn pack<'a, T: Number, S: Shape>(
    view: View<'a, T, S, impl Layout>,
    room: &'a mut [MaybeUninit<T>; MOST],
) -> &'a [T] {
    let (rows, columns) = const { (extent::<S>(0), extent::<S>(1)) };
    assert!(const { fits::<S>() });
    let Region { address, strides, .. } = view.region();
    let step = if S::RANK == 2 { strides[1] } else { 0 };
    let size = size_of::<T>() as isize;
    if strides[0] == columns as isize * size && (step == size || columns == 1) {
        // SAFETY: with these strides the view's elements are packed.
        return unsafe { core::slice::from_raw_parts(address.cast(), rows * columns) };
    }
    for row in 0..rows {
        for column in 0..columns {
            let offset = row as isize * strides[0] + column as isize * step;
            // SAFETY: the index lies in the view, whose extents are those constants.
            room[row * columns + column].write(unsafe { *address.byte_offset(offset).cast() });
        }
    }
    // SAFETY: the loops wrote this many.
    unsafe { room[..rows * columns].assume_init_ref() }
}
