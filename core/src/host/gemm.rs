//! Products of floats through `matrixmultiply`, which allocates.

use alloc::vec::Vec;

use super::matmul::{Matrix, Product};
use crate::element::{Class, DType, Number, Scalar};
use crate::{Error, Host, Memory, Result};

/// Computes the product, or gives false if the library does not take its type or strides.
///
/// # Safety
///
/// The product is valid.
#[inline]
pub unsafe fn multiply<T: Number>(op: &'static str, product: &Product<T>) -> Result<bool> {
    // SAFETY: each function is called for the type that it multiplies.
    unsafe {
        if const { matches!(T::DTYPE, DType::F32) } {
            Ok(call(matrixmultiply::sgemm, product, false))
        } else if const { matches!(T::DTYPE, DType::F64) } {
            Ok(call(matrixmultiply::dgemm, product, false))
        } else if const { T::DTYPE.is(Class::HalfFloat) } {
            widened(op, product).map(|()| true)
        } else {
            Ok(false)
        }
    }
}

#[rustfmt::skip]
type Gemm<F> = unsafe fn(
    usize, usize, usize, F, *const F, isize, isize, *const F, isize, isize, F, *mut F, isize, isize,
);

/// Writes the product to the target, or adds it. False if a stride is no whole number of elements.
///
/// # Safety
///
/// `T` is `F`, and the product is valid. To add, the target is initialised.
unsafe fn call<T: Copy, F: Number>(gemm: Gemm<F>, product: &Product<T>, adds: bool) -> bool {
    let Product { target, left, right, m, k, n } = *product;
    let (size, strides) = (size_of::<F>() as isize, [left.strides, right.strides, target.strides]);
    if strides.as_flattened().iter().any(|stride| stride % size != 0) {
        return false;
    }
    let [a, b, c] = strides.map(|strides| strides.map(|stride| stride / size));
    // The library insists on non-zero strides in the target, even along an extent of 1.
    let c = c.map(|stride| if stride == 0 { 1 } else { stride });
    let (left, right, target) = (left.first.cast(), right.first.cast(), target.first.cast());
    let keep = if adds { F::one() } else { F::zero() };
    // SAFETY: the matrices are valid, and with a factor of zero the library reads no target element.
    unsafe {
        gemm(m, k, n, F::one(), left, a[0], a[1], right, b[0], b[1], keep, target, c[0], c[1])
    };
    true
}

/// Multiplies half floats in `f32`, a block at a time, so that the copies stay small.
///
/// # Safety
///
/// The product is valid.
unsafe fn widened<T: Scalar>(op: &'static str, product: &Product<T>) -> Result<()> {
    const BLOCK: usize = 512;

    let Product { target, left, right, m, k, n } = *product;
    let blocks = |len: usize| (0..len).step_by(BLOCK).map(move |at| (at, BLOCK.min(len - at)));
    let (height, depth, width) = (m.min(BLOCK), k.min(BLOCK), n.min(BLOCK));
    let (len, mut scratch) = (height * depth + depth * width + height * width, Vec::<f32>::new());
    let bytes = len * size_of::<f32>();
    scratch.try_reserve_exact(len).or(Err(Error::OutOfMemory { op, memory: Host::NAME, bytes }))?;
    let scratch = scratch.as_mut_ptr();
    let matrix = |start, columns: usize| Matrix {
        first: scratch.wrapping_add(start),
        strides: [4 * columns as isize, 4],
    };
    let (a, b) = (matrix(0, depth), matrix(height * depth, width));
    let c = matrix(height * depth + depth * width, width);
    for ((row, m), (column, n)) in blocks(m).flat_map(|rows| blocks(n).map(move |it| (rows, it))) {
        // SAFETY: each block lies in its operand and fits its part of the scratch memory. The first
        // product initialises `c`.
        unsafe {
            for (at, k) in blocks(k) {
                convert(a, Matrix { first: left.at(row, at), ..left }, m, k);
                convert(b, Matrix { first: right.at(at, column), ..right }, k, n);
                let block = Product { target: c, left: a, right: b, m, k, n };
                call(matrixmultiply::sgemm, &block, at > 0);
            }
            convert(Matrix { first: target.at(row, column), ..target }, c, m, n);
        }
    }
    Ok(())
}

/// Casts a matrix.
///
/// # Safety
///
/// With these extents, `to` is writable and `from` is readable.
unsafe fn convert<T: Scalar, U: Scalar>(to: Matrix<U>, from: Matrix<T>, rows: usize, len: usize) {
    let is_packed =
        [to.strides[1], from.strides[1]] == [size_of::<U>(), size_of::<T>()].map(|it| it as isize);
    for row in 0..rows {
        // SAFETY: the indices lie in the matrices.
        unsafe {
            if is_packed {
                let (to, from) = (to.at(row, 0), from.at(row, 0));
                (0..len).for_each(|at| to.add(at).write((*from.add(at)).cast()));
            } else {
                (0..len).for_each(|at| to.at(row, at).write((*from.at(row, at)).cast()));
            }
        }
    }
}
