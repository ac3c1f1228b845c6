//! Products of a few rows with a matrix, which is read once, where it lies, at the speed of memory.

use core::mem::MaybeUninit;

use super::{CHAIN, Matrix, Product};
use crate::element::Scalar;
use crate::host::simd::vector::{MAX_LANES, Vector};

/// The most rows.
pub const THIN: usize = 4;

/// The sums that are kept at a time, for all rows together. They stay in the first cache.
const SUMS: usize = 3072;

/// The inner indices that a dot product takes at a time. Its lanes share them.
const DOT_DEPTH: usize = 4 * CHAIN;

/// # Safety
///
/// The product is valid, with at most [`THIN`] rows. The processor has `V`, which loads `T`.
#[inline(always)]
pub unsafe fn multiply<T: Scalar, V: Vector>(product: &Product<T>) {
    let Product { right, m, k, n, .. } = *product;
    let is_dot = right.strides[0] == size_of::<T>() as isize && k >= V::LANES;
    let (width, depth) = (SUMS / m, if is_dot { DOT_DEPTH } else { CHAIN });
    let mut totals = [MaybeUninit::<f64>::uninit(); SUMS];
    let totals = totals.as_mut_ptr().cast::<f64>();
    for column in (0..n).step_by(width) {
        let strip = product.part(0..m, 0..k, column..n.min(column + width));
        // SAFETY: the strip is part of the product, and has at most `SUMS` elements.
        unsafe {
            totals.write_bytes(0, m * strip.n);
            for at in (0..k).step_by(depth) {
                let part = strip.part(0..m, at..k.min(at + depth), 0..strip.n);
                if is_dot {
                    add_dots::<T, V>(&part, totals)
                } else {
                    add_rows::<T, V>(&part, totals)
                }
            }
            for row in 0..m {
                for column in 0..strip.n {
                    strip
                        .target
                        .at(row, column)
                        .write((*totals.add(row * strip.n + column)).cast());
                }
            }
        }
    }
}

/// Adds the product to the packed `totals`, as a weighted sum of the right operand's rows.
///
/// # Safety
///
/// As for [`multiply`]. The product has at most [`SUMS`] elements, and `totals` as many.
#[inline(always)]
unsafe fn add_rows<T: Scalar, V: Vector>(product: &Product<T>, totals: *mut f64) {
    const STEP: usize = 8;

    let Product { m, k, n, .. } = *product;
    let mut sums = [MaybeUninit::<V::Item>::uninit(); SUMS];
    let sums = sums.as_mut_ptr().cast::<V::Item>();
    // SAFETY: the indices lie in the product, and zero bytes are the float 0.
    unsafe {
        sums.write_bytes(0, m * n);
        for at in (0..k - k % STEP).step_by(STEP) {
            add_some_rows::<T, V, STEP>(product, at, sums);
        }
        for at in k - k % STEP..k {
            add_some_rows::<T, V, 1>(product, at, sums);
        }
        for at in 0..m * n {
            *totals.add(at) += (*sums.add(at)).cast::<f64>();
        }
    }
}

/// Adds the terms of `COUNT` inner indices from `first` on to the packed `sums`.
#[inline(always)]
unsafe fn add_some_rows<T: Scalar, V: Vector, const COUNT: usize>(
    &Product { left, right, m, n, .. }: &Product<T>,
    first: usize,
    sums: *mut V::Item,
) {
    let in_vectors = if right.strides[1] == size_of::<T>() as isize { n - n % V::LANES } else { 0 };
    for row in 0..m {
        // SAFETY: the indices lie in the product, and vectors are read only from packed rows.
        unsafe {
            let sums = sums.add(row * n);
            let mut factors = [V::splat(Default::default()); COUNT];
            for (at, factor) in factors.iter_mut().enumerate() {
                *factor = V::splat((*left.at(row, first + at)).cast());
            }
            for column in (0..in_vectors).step_by(V::LANES) {
                let mut sum = V::load(sums.add(column));
                for (at, &factor) in factors.iter().enumerate() {
                    sum = sum.add_product(factor, V::load(right.at(first + at, 0).add(column)));
                }
                sum.store(sums.add(column));
            }
            for column in in_vectors..n {
                for at in first..first + COUNT {
                    let term =
                        (*left.at(row, at)).cast::<V::Item>() * (*right.at(at, column)).cast();
                    *sums.add(column) = *sums.add(column) + term;
                }
            }
        }
    }
}

/// Adds the product to the packed `totals`, as dot products with the right operand's columns.
///
/// # Safety
///
/// As for [`multiply`]. The columns are packed, and at most [`DOT_DEPTH`] long.
#[inline(always)]
unsafe fn add_dots<T: Scalar, V: Vector>(product: &Product<T>, totals: *mut f64) {
    const STEP: usize = 4;

    let Product { left, right, m, k, n, .. } = *product;
    let mut rows = [MaybeUninit::<V::Item>::uninit(); THIN * DOT_DEPTH];
    let rows = Matrix::packed(rows.as_mut_ptr().cast::<V::Item>(), k);
    // SAFETY: the indices lie in the product, and its left operand fits in `rows`.
    unsafe {
        for row in 0..m {
            for at in 0..k {
                rows.at(row, at).write((*left.at(row, at)).cast());
            }
        }
        for first in (0..n).step_by(STEP) {
            // The last column stands in for those past the end.
            let columns = core::array::from_fn(|at| right.at(0, (first + at).min(n - 1)));
            for row in 0..m {
                let dots = dots::<T, V, STEP>(rows.at(row, 0), columns, k);
                for (at, dot) in dots.into_iter().enumerate().take(n - first) {
                    *totals.add(row * n + first + at) += dot.cast::<f64>();
                }
            }
        }
    }
}

/// The dot products of `len` packed values at `row` with as many at each of `columns`.
#[inline(always)]
unsafe fn dots<T: Scalar, V: Vector, const COUNT: usize>(
    row: *const V::Item,
    columns: [*mut T; COUNT],
    len: usize,
) -> [V::Item; COUNT] {
    let (in_vectors, zero) = (len - len % V::LANES, V::Item::default());
    let mut dots = [zero; COUNT];
    // SAFETY: no index reaches `len`, and `lanes` has room for a vector.
    unsafe {
        let mut sums = [V::splat(zero); COUNT];
        for at in (0..in_vectors).step_by(V::LANES) {
            let factor = V::load(row.add(at));
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = sum.add_product(factor, V::load(column.add(at)));
            }
        }
        for (dot, sum) in dots.iter_mut().zip(sums) {
            let mut lanes = [zero; MAX_LANES];
            sum.store(lanes.as_mut_ptr());
            for half in (0..V::LANES.ilog2()).rev().map(|power| 1 << power) {
                (0..half).for_each(|at| lanes[at] = lanes[at] + lanes[at + half]);
            }
            *dot = lanes[0];
        }
        for at in in_vectors..len {
            for (dot, column) in dots.iter_mut().zip(columns) {
                *dot = *dot + *row.add(at) * (*column.add(at)).cast();
            }
        }
    }
    dots
}
