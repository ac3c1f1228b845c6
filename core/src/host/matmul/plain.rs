//! Plain loops, for small products, for integers, and for floats where there is no scratch memory.

use super::{CHAIN, Product, SMALL};
use crate::element::{Number, Scalar};
use crate::host::simd::vectorised;
use crate::ops::map::Kind;
use crate::ops::map::kinds::{Add, Mul};
use crate::shape::each_axis;

/// `sum + a * b`, in the accumulator's type.
#[inline(always)]
fn add_product<T: Number>(sum: T::Accumulator, a: T, b: T) -> T::Accumulator {
    Add::of(sum, Mul::of(a.cast::<T::Accumulator>(), b.cast()))
}

/// Computes a whole row of at most [`SMALL`] elements at a time, which suits vectors.
#[inline(always)]
pub unsafe fn by_rows<T: Number>(&Product { target, left, right, m, k, n }: &Product<T>) {
    for row in 0..m {
        let mut sums = [T::Accumulator::default(); SMALL];
        // SAFETY: the indices lie in the matrices.
        unsafe {
            for at in 0..k {
                let factor = *left.at(row, at);
                each_axis!(column < n => {
                    sums[column] = add_product(sums[column], factor, *right.at(at, column));
                });
            }
            each_axis!(column < n => target.at(row, column).write(sums[column].cast()));
        }
    }
}

/// Computes `WIDTH` elements of a row at a time. Unless that is 1, the right operand's rows are packed.
#[inline(always)]
unsafe fn by_strips<T: Number, const WIDTH: usize>(product: &Product<T>) {
    let Product { target, left, right, m, k, n } = *product;
    for first in (0..n).step_by(WIDTH) {
        let len = WIDTH.min(n - first);
        for row in 0..m {
            let mut totals = [T::SumTotal::default(); WIDTH];
            // SAFETY: the indices lie in the matrices.
            unsafe {
                for start in (0..k).step_by(CHAIN) {
                    let mut sums = [T::Accumulator::default(); WIDTH];
                    for at in start..k.min(start + CHAIN) {
                        let (factor, others) = (*left.at(row, at), right.at(at, first));
                        for (column, sum) in sums[..len].iter_mut().enumerate() {
                            *sum = add_product(*sum, factor, *others.add(column));
                        }
                    }
                    for (total, sum) in totals[..len].iter_mut().zip(&sums) {
                        *total = Add::of(*total, sum.cast());
                    }
                }
                for (column, total) in totals[..len].iter().enumerate() {
                    target.at(row, first + column).write(total.cast());
                }
            }
        }
    }
}

vectorised! {
    /// # Safety
    ///
    /// The product is valid.
    pub unsafe fn multiply<T: Number>(product: &Product<T>) {
        let has_rows = product.n >= SMALL && product.right.strides[1] == size_of::<T>() as isize;
        // SAFETY: the product is valid, and wide strips get packed rows.
        unsafe { if has_rows { by_strips::<T, 64>(product) } else { by_strips::<T, 1>(product) } }
    }
}
