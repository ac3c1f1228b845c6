//! Matrix products: which loop takes which, and how they are shared among threads.

#[cfg(feature = "alloc")]
mod blocked;
mod plain;
#[cfg(test)]
mod tests;
mod thin;

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use thin::THIN;

use super::simd::vector::{Lane, MAX_LANES, Vector, VectorWork};
use super::{TILES, threads};
use crate::element::Number;
use crate::layout::Region;
use crate::shape::MAX_RANK;
use crate::{DType, Element, Error, Host, Memory, Result};

/// The largest extent of a product that is inlined, where a static shape unrolls it.
/// It is as many steps as `each_axis!` takes.
pub const SMALL: usize = MAX_RANK;

/// The most values that one running sum takes in the accumulator's type. Its error grows with them.
const CHAIN: usize = 256;

/// One matrix of a batch.
#[derive(Clone, Copy)]
struct Matrix<T> {
    first: *mut T,
    /// The bytes from one row to the next, and from one column to the next.
    strides: [isize; 2],
}

impl<T> Matrix<T> {
    #[inline(always)]
    fn of(region: &Region<()>) -> Self {
        Self { first: region.address.cast(), strides: [region.strides[1], region.strides[2]] }
    }

    #[inline(always)]
    fn packed(first: *mut T, columns: usize) -> Self {
        Self { first, strides: [columns, 1].map(|step| (step * size_of::<T>()) as isize) }
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> *mut T {
        let [down, across] = self.strides;
        let first = self.first.wrapping_byte_offset(down.wrapping_mul(row as isize));
        first.wrapping_byte_offset(across.wrapping_mul(column as isize))
    }

    /// The matrix that starts at this element.
    #[inline(always)]
    fn from(&self, row: usize, column: usize) -> Self {
        Self { first: self.at(row, column), strides: self.strides }
    }

    fn transposed(self) -> Self {
        Self { first: self.first, strides: [self.strides[1], self.strides[0]] }
    }
}

/// The product of `[m, k]` and `[k, n]`. It is valid if no extent is zero, the operands are
/// readable, and the target is writable and apart from them.
#[derive(Clone, Copy)]
struct Product<T> {
    target: Matrix<T>,
    left: Matrix<T>,
    right: Matrix<T>,
    m: usize,
    k: usize,
    n: usize,
}

impl<T> Product<T> {
    #[inline(always)]
    fn part(&self, rows: Range<usize>, inner: Range<usize>, columns: Range<usize>) -> Self {
        Self {
            target: self.target.from(rows.start, columns.start),
            left: self.left.from(rows.start, inner.start),
            right: self.right.from(inner.start, columns.start),
            m: rows.len(),
            k: inner.len(),
            n: columns.len(),
        }
    }
}

/// Products of one shape, which is valid if each of them is.
#[derive(Clone, Copy)]
struct Batch<T> {
    first: Product<T>,
    count: usize,
    /// The bytes from one product to the next, in the target and in the two operands.
    steps: [isize; 3],
}

impl<T: Number> Batch<T> {
    #[inline(always)]
    fn at(&self, index: usize) -> Product<T> {
        let moved = |matrix: Matrix<T>, side: usize| Matrix {
            first: matrix.first.wrapping_byte_offset(index as isize * self.steps[side]),
            ..matrix
        };
        let Product { target, left, right, .. } = self.first;
        Product {
            target: moved(target, 0),
            left: moved(left, 1),
            right: moved(right, 2),
            ..self.first
        }
    }

    /// The same work, as `cᵀ = bᵀ aᵀ`.
    fn transposed(self) -> Self {
        let (Product { target, left, right, m, k, n }, [c, a, b]) = (self.first, self.steps);
        let [target, left, right] = [target, right, left].map(Matrix::transposed);
        Self { first: Product { target, left, right, m: n, k, n: m }, steps: [c, b, a], ..self }
    }

    /// Matrices that follow each other evenly and share the right operand are one tall matrix.
    fn stacked(self) -> Self {
        let (mut first, [c, a, b]) = (self.first, self.steps);
        if first.m == 1 {
            (first.target.strides[0], first.left.strides[0]) = (c, a);
        }
        let follows =
            |side: Matrix<T>, step| side.strides[0].checked_mul(first.m as isize) == Some(step);
        match b == 0 && follows(first.target, c) && follows(first.left, a) {
            true => Self { first: Product { m: self.count * first.m, ..first }, count: 1, ..self },
            false => self,
        }
    }
}

/// `Space::matmul`, with its contract.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn matmul<T: Number>(
    op: &'static str,
    target: &Region<()>,
    left: &Region<()>,
    right: &Region<()>,
) -> Result<()> {
    let (count, m, n, k) =
        (target.extents[0], target.extents[1], target.extents[2], left.extents[2]);
    let steps = [target.strides[0], left.strides[0], right.strides[0]];
    let (target, left, right) = (Matrix::<T>::of(target), Matrix::of(left), Matrix::of(right));
    let batch = Batch { first: Product { target, left, right, m, k, n }, count, steps };
    // SAFETY: these are the matrices of the regions.
    unsafe {
        if m > SMALL || k > SMALL || n > SMALL {
            return large(op, batch, usize::MAX);
        }
        for index in 0..count {
            plain::by_rows(&batch.at(index));
        }
    }
    Ok(())
}

/// Whether the loops on vectors take this type.
const fn has_vectors<T: Number>() -> bool {
    TILES && T::DTYPE.is_float()
}

/// Multiplies with vectors of at most `bits` bits.
///
/// # Safety
///
/// The batch is valid.
unsafe fn large<T: Number>(op: &'static str, batch: Batch<T>, bits: usize) -> Result<()> {
    let batch = batch.stacked().transposed().stacked().transposed();
    let Product { target, m, n, .. } = batch.first;
    // The loops for floats want few rows rather than few columns, and else packed rows in the target.
    let turns = match m.min(n) {
        ..=THIN => n < m,
        _ => target.strides[0].unsigned_abs() < target.strides[1].unsigned_abs(),
    };
    let tiling = Tiling::new(if has_vectors::<T>() && turns { batch.transposed() } else { batch });
    let missing = AtomicUsize::new(0);
    let work = |tiles: Range<usize>| {
        let task = Task { tiling: &tiling, tiles };
        // SAFETY: the tiles are parts of a valid batch, and the vectors hold `T`'s accumulator.
        let outcome = unsafe {
            if const { !has_vectors::<T>() } {
                return task.tiles.for_each(|tile| plain::multiply(&tiling.tile(tile)));
            } else if const { matches!(T::Accumulator::DTYPE, DType::F64) } {
                f64::on_vectors(bits, task)
            } else {
                f32::on_vectors(bits, task)
            }
        };
        if let Err(bytes) = outcome {
            missing.store(bytes, Relaxed);
        }
    };
    // SAFETY: no two tiles share an element of the target.
    unsafe { threads::spread(0..tiling.len(), threads::share(tiling.len(), tiling.cost()), &work) };
    match missing.into_inner() {
        0 => Ok(()),
        bytes => Err(Error::OutOfMemory { op, memory: Host::NAME, bytes }),
    }
}

/// The results of a batch, cut into about two tiles for each thread.
///
/// An element's terms are added in the same order in any tile, so its bits do not depend on the cut.
struct Tiling<T> {
    batch: Batch<T>,
    height: usize,
    width: usize,
}

impl<T: Number> Tiling<T> {
    fn new(batch: Batch<T>) -> Self {
        let mut tiling = Self { batch, height: batch.first.m, width: batch.first.n };
        while threads::share(2, tiling.cost().div_ceil(2)) == 1
            && tiling.len() < 2 * threads::count() - 1
        {
            let longer =
                if tiling.height > tiling.width { &mut tiling.height } else { &mut tiling.width };
            // Whole tiles of registers, and whole vectors.
            match longer.div_ceil(2).next_multiple_of(6 * MAX_LANES) {
                half if half < *longer => *longer = half,
                _ => break,
            }
        }
        tiling
    }

    /// A tile's time, as the number of elements that a copy would move in it.
    fn cost(&self) -> usize {
        let terms = (self.height.div_ceil(8) * self.width).saturating_mul(self.batch.first.k);
        terms.div_ceil(2)
    }

    /// The tiles down a matrix, and across it.
    fn grid(&self) -> [usize; 2] {
        [self.batch.first.m.div_ceil(self.height), self.batch.first.n.div_ceil(self.width)]
    }

    fn len(&self) -> usize {
        self.batch.count * self.grid()[0] * self.grid()[1]
    }

    fn tile(&self, index: usize) -> Product<T> {
        let ([down, across], Product { m, k, n, .. }) = (self.grid(), self.batch.first);
        let (row, column) = (index / across % down * self.height, index % across * self.width);
        let (rows, columns) = (row..m.min(row + self.height), column..n.min(column + self.width));
        self.batch.at(index / across / down).part(rows, 0..k, columns)
    }
}

/// Some tiles of a valid batch of floats.
struct Task<'a, T> {
    tiling: &'a Tiling<T>,
    tiles: Range<usize>,
}

impl<T: Number, F: Lane> VectorWork<F> for Task<'_, T> {
    /// The bytes that could not be allocated.
    type Output = Result<(), usize>;

    #[inline(always)]
    unsafe fn run<V: Vector<Item = F>>(self) -> Self::Output {
        #[cfg(feature = "alloc")]
        let mut scratch = blocked::Scratch::new();
        for tile in self.tiles {
            let tile = self.tiling.tile(tile);
            // SAFETY: the tile is a valid product, and the caller vouches for `V`.
            unsafe {
                match self.tiling.batch.first.m {
                    ..=THIN => thin::multiply::<T, V>(&tile),
                    #[cfg(feature = "alloc")]
                    _ => blocked::multiply::<T, V>(&tile, &mut scratch)?,
                    #[cfg(not(feature = "alloc"))]
                    _ => plain::multiply(&tile),
                }
            }
        }
        Ok(())
    }
}
