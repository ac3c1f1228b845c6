//! Products of two large matrices, in the manner of Goto's and BLIS's.
//!
//! Both operands are copied a block at a time, and half floats widened. A tile of the result then
//! stays in registers while a few rows of the left block come from the first cache, and a panel of
//! the right block streams from the second.

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use super::{CHAIN, Matrix, Product};
use crate::MAX_RANK;
use crate::element::Scalar;
use crate::host::mover::Mover;
use crate::host::simd::vector::{MAX_LANES, Vector};
use crate::host::simd::{Aligned, LINE, prefetch};

/// The most rows of a tile, and a multiple of each tile's.
pub const TILE_ROWS: usize = 12;
/// The most rows of a left block, and of a block of sums.
const HEIGHT: usize = 86 * TILE_ROWS;
/// The most columns of a block of sums, where those cannot be kept in the target.
const SUMS_WIDTH: usize = 1024;
/// The most inner indices whose terms are summed in the accumulator's type.
const SPAN: usize = CHAIN * CHAIN;

/// Memory for the blocks, which one task keeps from product to product.
pub type Scratch = Vec<Aligned<[u8; LINE]>>;

/// The columns of a right block, which fills half of the second cache that such processors have.
const fn block_width<V: Vector>() -> usize {
    V::REGISTERS * V::REGISTERS * 512 / (CHAIN * size_of::<V::Item>())
}

/// The places of the copies.
#[derive(Clone, Copy)]
struct Blocks<T, F> {
    /// Rows of [`CHAIN`] values.
    left: *mut F,
    /// One panel after another, each of rows of two vectors.
    right: *mut F,
    /// Room for either block before it is widened.
    narrow: *mut T,
}

/// Fails with the number of bytes that the scratch memory cannot grow to.
///
/// # Safety
///
/// The product is valid. The processor has `V`, which loads `T`.
#[inline(always)]
pub unsafe fn multiply<T: Scalar, V: Vector>(
    product: &Product<T>,
    scratch: &mut Scratch,
) -> Result<(), usize> {
    let Product { target, m, k, n, .. } = *product;
    let (size, is_long) = (size_of::<V::Item>(), k > SPAN);
    let is_wide = size_of::<T>() == size;
    let in_place = is_wide && target.strides[1] == size as isize && !is_long;
    let (height, width) = (m.min(HEIGHT), if in_place { n } else { n.min(SUMS_WIDTH) });
    let left = height.next_multiple_of(TILE_ROWS) * CHAIN;
    let right = k.min(CHAIN) * width.min(block_width::<V>()).next_multiple_of(2 * V::LANES);
    let lines = [
        left * size,
        right * size,
        if is_wide { 0 } else { left.max(right) * size_of::<T>() },
        if in_place { 0 } else { height * width * size },
        if is_long { height * width * size_of::<f64>() } else { 0 },
    ]
    .map(|bytes| bytes.div_ceil(LINE));
    let len: usize = lines.iter().sum();
    scratch.try_reserve_exact(len).or(Err(len * LINE))?;
    let first = scratch.as_mut_ptr();
    let place = |part: usize| first.wrapping_add(lines[..part].iter().sum());
    let blocks = Blocks { left: place(0).cast(), right: place(1).cast(), narrow: place(2).cast() };

    for row in (0..m).step_by(height) {
        for column in (0..n).step_by(width) {
            let part = product.part(row..m.min(row + height), 0..k, column..n.min(column + width));
            let (m, n) = (part.m, part.n);
            let sums = match in_place {
                true => Matrix { first: part.target.first.cast(), strides: target.strides },
                false => Matrix::<V::Item>::packed(place(3).cast(), n),
            };
            let totals = Matrix::<f64>::packed(place(4).cast(), n);
            // SAFETY: the part lies in the product, and each place was sized for it above. `sum`
            // initialises the sums.
            unsafe {
                totals.first.write_bytes(0, if is_long { m * n } else { 0 });
                for at in (0..k).step_by(SPAN) {
                    sum::<T, V>(&part.part(0..m, at..k.min(at + SPAN), 0..n), sums, blocks);
                    for at in 0..if is_long { m * n } else { 0 } {
                        *totals.first.add(at) += (*sums.first.add(at)).cast::<f64>();
                    }
                }
                if is_long {
                    cast(part.target, totals, m, n);
                } else if !in_place {
                    cast(part.target, sums, m, n);
                }
            }
        }
    }
    Ok(())
}

/// Writes the product to `sums`, whose rows are packed, and not to its target.
#[inline(always)]
unsafe fn sum<T: Scalar, V: Vector>(
    &Product { left, right, m, k, n, .. }: &Product<T>,
    sums: Matrix<V::Item>,
    blocks: Blocks<T, V::Item>,
) {
    let (panel, rows) = (2 * V::LANES, V::REGISTERS * 3 / 8);
    for at in (0..k).step_by(CHAIN) {
        let depth = CHAIN.min(k - at);
        // SAFETY: the blocks lie in the operands and fit in their places. Zeros fill them up to
        // whole tiles, and the first block of inner indices initialises the sums.
        unsafe {
            pack::<T, V>(blocks.left, left.from(0, at), [m, depth], CHAIN, blocks.narrow);
            for row in m..m.next_multiple_of(rows / 3) {
                blocks.left.add(row * CHAIN).write_bytes(0, depth);
            }
            for first in (0..n).step_by(block_width::<V>()) {
                let width = block_width::<V>().min(n - first);
                let ragged = blocks.right.add((width - width % panel) * depth);
                ragged.write_bytes(0, if width % panel == 0 { 0 } else { panel * depth });
                pack::<T, V>(
                    blocks.right,
                    right.from(at, first),
                    [depth, width],
                    panel,
                    blocks.narrow,
                );
                for row in (0..m).step_by(rows) {
                    for column in (0..width).step_by(panel) {
                        let tile = Tile {
                            sums: sums.from(row, first + column),
                            left: blocks.left.add(row * CHAIN),
                            right: blocks.right.add(column * depth),
                            extents: [rows.min(m - row), depth, panel.min(width - column)],
                            adds: at > 0,
                        };
                        match (const { V::REGISTERS == 32 }, tile.extents[0].div_ceil(rows / 3)) {
                            (true, 1) | (false, 2) => tile.run::<V, 4>(),
                            (true, 2) => tile.run::<V, 8>(),
                            (true, _) => tile.run::<V, TILE_ROWS>(),
                            (false, 1) => tile.run::<V, 2>(),
                            (false, _) => tile.run::<V, 6>(),
                        }
                    }
                }
            }
        }
    }
}

/// Some rows of the left block times a panel of the right one.
struct Tile<F> {
    sums: Matrix<F>,
    left: *const F,
    right: *const F,
    /// `m`, `k` and `n`.
    extents: [usize; 3],
    /// Whether the sums hold earlier terms.
    adds: bool,
}

impl<F: crate::Float> Tile<F> {
    /// # Safety
    ///
    /// The processor has `V`. `ROWS` rows and a whole panel are initialised, and the sums writable.
    #[inline(always)]
    unsafe fn run<V: Vector<Item = F>, const ROWS: usize>(&self) {
        let Self { sums, left, right, extents: [m, k, n], adds } = *self;
        for row in 0..m {
            for column in [0, n / 2, n - 1] {
                prefetch(sums.at(row, column).cast());
            }
        }
        // SAFETY: the caller's promise. Whole vectors go only to sums that have room for them.
        unsafe {
            let mut tile = [[V::splat(F::zero()); 2]; ROWS];
            for at in 0..k {
                let others = right.add(2 * V::LANES * at);
                let others = [V::load(others), V::load(others.add(V::LANES))];
                for (row, [low, high]) in tile.iter_mut().enumerate() {
                    let factor = V::splat(*left.add(row * CHAIN + at));
                    *low = low.add_product(factor, others[0]);
                    *high = high.add_product(factor, others[1]);
                }
            }
            let is_whole = m == ROWS && n == 2 * V::LANES;
            let mut spare = [const { [MaybeUninit::<F>::uninit(); 2 * MAX_LANES] }; ROWS];
            let spare = Matrix::<F>::packed(spare.as_mut_ptr().cast(), 2 * MAX_LANES);
            for (row, halves) in tile.into_iter().enumerate() {
                for (half, sum) in halves.into_iter().enumerate() {
                    let to = if is_whole { sums } else { spare }.at(row, 0).add(half * V::LANES);
                    if is_whole && adds { sum.add(V::load(to)) } else { sum }.store(to);
                }
            }
            for row in 0..if is_whole { 0 } else { m } {
                let (to, from) = (sums.at(row, 0), spare.at(row, 0));
                for at in 0..n {
                    to.add(at).write(if adds {
                        *from.add(at) + *to.add(at)
                    } else {
                        *from.add(at)
                    });
                }
            }
        }
    }
}

/// Copies a matrix into panels of `panel` columns, a whole number of vectors, one after another.
///
/// # Safety
///
/// The processor has `V`, which loads `T`. `from` is readable, and `to` has room for whole panels.
/// So has `narrow`, if `T` is narrower than the vector's items.
#[inline(always)]
unsafe fn pack<T: Scalar, V: Vector>(
    to: *mut V::Item,
    mut from: Matrix<T>,
    [rows, columns]: [usize; 2],
    panel: usize,
    narrow: *mut T,
) {
    // SAFETY: the caller's promise. Vectors are read only from packed rows, and lie in one panel.
    unsafe {
        if from.strides[1] != size_of::<T>() as isize {
            if const { size_of::<T>() == size_of::<V::Item>() } {
                return rearrange(to.cast(), from, [rows, columns], panel);
            }
            rearrange(narrow, from, [rows, columns], columns);
            from = Matrix::packed(narrow, columns);
        }
        for row in 0..rows {
            let place =
                |column: usize| to.add((column / panel * rows + row) * panel + column % panel);
            let (from, ahead) = (from.at(row, 0), from.at(row + 2, 0));
            for column in (0..columns - columns % V::LANES).step_by(V::LANES) {
                prefetch(ahead.wrapping_add(column).cast());
                V::load(from.add(column)).store(place(column));
            }
            for column in columns - columns % V::LANES..columns {
                place(column).write((*from.add(column)).cast());
            }
        }
    }
}

/// As [`pack`], for any strides and with no cast.
unsafe fn rearrange<T>(to: *mut T, from: Matrix<T>, [rows, columns]: [usize; 2], panel: usize) {
    let padded = |strides: [isize; 3]| {
        core::array::from_fn::<_, MAX_RANK, _>(|axis| strides.get(axis).copied().unwrap_or(0))
    };
    let to_strides = padded([rows * panel, panel, 1].map(|it| (it * size_of::<T>()) as isize));
    let [down, across] = from.strides;
    let from_strides = padded([across.wrapping_mul(panel as isize), down, across]);
    let rest = columns % panel;
    for (first, panels, width) in [(0, columns / panel, panel), (columns - rest, 1, rest)] {
        if panels * width > 0 {
            let mover =
                Mover::new(size_of::<T>(), &[panels, rows, width], to_strides, from_strides);
            // SAFETY: these are the whole panels or the last one, on both sides.
            unsafe { mover.run(to.add(first * rows).cast(), from.at(0, first).cast()) };
        }
    }
}

/// # Safety
///
/// With these extents, `to` is writable, and `from` is readable and has packed rows.
#[inline(always)]
unsafe fn cast<T: Scalar, U: Scalar>(to: Matrix<U>, from: Matrix<T>, rows: usize, len: usize) {
    for row in 0..rows {
        // SAFETY: the indices lie in the matrices.
        unsafe {
            let (first, from) = (to.at(row, 0), from.at(row, 0));
            if to.strides[1] == size_of::<U>() as isize {
                (0..len).for_each(|at| first.add(at).write((*from.add(at)).cast()));
            } else {
                (0..len).for_each(|at| to.at(row, at).write((*from.add(at)).cast()));
            }
        }
    }
}
