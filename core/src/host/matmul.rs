//! Matrix products: unrolled if small, through `matrixmultiply` for floats, and else in plain loops.

use super::simd::vectorised;
use crate::Result;
use crate::element::{Number, Scalar};
use crate::layout::Region;
use crate::ops::map::Kind;
use crate::ops::map::kinds::{Add, Mul};
use crate::shape::{MAX_RANK, each_axis};

/// One matrix of a batch.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub first: *mut T,
    /// The bytes from one row to the next, and from one column to the next.
    pub strides: [isize; 2],
}

impl<T> Matrix<T> {
    #[inline(always)]
    fn of(region: &Region<()>, batch: usize) -> Self {
        let first = region.address.wrapping_offset(batch as isize * region.strides[0]).cast();
        Self { first, strides: [region.strides[1], region.strides[2]] }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *mut T {
        let offset = row as isize * self.strides[0] + column as isize * self.strides[1];
        self.first.wrapping_byte_offset(offset)
    }
}

/// The product of `[m, k]` and `[k, n]`. Whoever makes one vouches that the operands are readable,
/// and that the target is writable and apart from them.
#[derive(Clone, Copy)]
pub struct Product<T> {
    pub target: Matrix<T>,
    pub left: Matrix<T>,
    pub right: Matrix<T>,
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

/// The largest extent of a product that is inlined, where a static shape unrolls it.
/// It is as many steps as `each_axis!` takes.
pub const SMALL: usize = MAX_RANK;

/// `Space::matmul`, with its contract.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn matmul<T: Number>(
    op: &'static str,
    target: &Region<()>,
    left: &Region<()>,
    right: &Region<()>,
) -> Result<()> {
    let (mut batches, mut m) = (target.extents[0], target.extents[1]);
    let (k, n) = (left.extents[2], target.extents[2]);
    let is_small = m <= SMALL && k <= SMALL && n <= SMALL;
    // Matrices that follow each other evenly and share the right operand are one tall matrix.
    let stacks =
        |side: &Region<()>| side.strides[1].checked_mul(m as isize) == Some(side.strides[0]);
    if !is_small && right.strides[0] == 0 && stacks(left) && stacks(target) {
        (batches, m) = (1, batches * m);
    }
    for batch in 0..batches {
        let (target, left) = (Matrix::<T>::of(target, batch), Matrix::of(left, batch));
        let product = Product { target, left, right: Matrix::of(right, batch), m, k, n };
        // SAFETY: these are matrices of the regions.
        unsafe { if is_small { by_rows(&product) } else { large(op, &product)? } }
    }
    Ok(())
}

/// `sum + a * b`, in the accumulator's type.
#[inline(always)]
fn add_product<T: Number>(sum: T::Accumulator, a: T, b: T) -> T::Accumulator {
    Add::of(sum, Mul::of(a.cast::<T::Accumulator>(), b.cast()))
}

/// Computes a whole row of at most [`SMALL`] elements at a time, which suits vectors.
#[inline(always)]
unsafe fn by_rows<T: Number>(&Product { target, left, right, m, k, n }: &Product<T>) {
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

/// Computes one element after another.
#[inline(always)]
unsafe fn by_elements<T: Number>(&Product { target, left, right, m, k, n }: &Product<T>) {
    for row in 0..m {
        for column in 0..n {
            // SAFETY: the indices lie in the matrices.
            unsafe {
                let mut sum = T::Accumulator::default();
                for at in 0..k {
                    sum = add_product(sum, *left.at(row, at), *right.at(at, column));
                }
                target.at(row, column).write(sum.cast());
            }
        }
    }
}

unsafe fn large<T: Number>(op: &'static str, product: &Product<T>) -> Result<()> {
    // SAFETY: the product is valid.
    unsafe {
        #[cfg(feature = "alloc")]
        if super::gemm::multiply(op, product)? {
            return Ok(());
        }
        let _ = op;
        in_strips(product);
    }
    Ok(())
}

vectorised! {
    /// Computes a strip of a row at a time, from packed rows of the right operand if it has them.
    unsafe fn in_strips<T: Number>(product: &Product<T>) {
        const STRIP: usize = 64;

        let Product { target, left, right, m, k, n } = *product;
        if n < SMALL || right.strides[1] != size_of::<T>() as isize {
            // SAFETY: the product is valid.
            return unsafe { by_elements(product) };
        }
        for first in (0..n).step_by(STRIP) {
            for row in 0..m {
                let mut sums = [T::Accumulator::default(); STRIP];
                let sums = &mut sums[..STRIP.min(n - first)];
                // SAFETY: the indices lie in the matrices.
                unsafe {
                    for at in 0..k {
                        let (factor, others) = (*left.at(row, at), right.at(at, first));
                        for (column, sum) in sums.iter_mut().enumerate() {
                            *sum = add_product(*sum, factor, *others.add(column));
                        }
                    }
                    for (column, sum) in sums.iter().enumerate() {
                        target.at(row, first + column).write(sum.cast());
                    }
                }
            }
        }
    }
}
