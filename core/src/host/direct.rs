//! Loops that visit one element at a time, with no plan and no scratch memory.
//!
//! They serve small tensors, for which the compiler unrolls them if the shape is static, and
//! processors without caches.

use super::operand::{Index, Operand};
use crate::element::{Arithmetic, BinaryOp, DType, Element, Scalar};
use crate::ops::lower::{MAX_INPUTS, Node};
use crate::ops::space::{Reducer, Reduction};
use crate::shape::{MAX_RANK, each_axis};

/// A position in a nest, moved by straight-line code so that it folds away for a constant shape.
#[derive(Clone, Copy)]
struct Cursor(Index);

impl Cursor {
    const START: Self = Self([0; MAX_RANK]);

    /// The address of the operand's element here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn locate(&self, operand: &Operand, rank: usize) -> *mut u8 {
        let mut offset = 0;
        each_axis!(axis < rank => offset += self.0[axis] as isize * operand.strides[axis]);
        operand.address.wrapping_offset(offset)
    }

    /// Moves on in row-major order along the axes whose extent is not 1, and wraps at the end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(&mut self, extents: &[usize]) {
        let mut carries = true;
        each_axis!(back < MAX_RANK => {
            let axis = MAX_RANK - 1 - back;
            if carries && axis < extents.len() && extents[axis] != 1 {
                carries = self.0[axis] + 1 == extents[axis];
                self.0[axis] = if carries { 0 } else { self.0[axis] + 1 };
            }
        });
    }

    /// The cursor at `position` on the last of `rank` axes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(mut self, rank: usize, position: usize) -> Self {
        each_axis!(axis < rank => if axis + 1 == rank { self.0[axis] += position });
        self
    }
}

/// The extents without the last, and that one. A loop of its own for it unrolls best.
#[cfg_attr(not(debug_assertions), inline(always))]
fn rows(extents: &[usize]) -> (&[usize], usize) {
    match extents {
        [outer @ .., len] => (outer, *len),
        [] => (extents, 1),
    }
}

/// The node's value at a position in a nest of this rank.
///
/// # Safety
///
/// `inputs` are the node's, and the position lies in extents that it broadcasts to.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn value<N: Node>(node: &N, inputs: &[Operand], cursor: Cursor, rank: usize) -> N::Element {
    let (mut runs, mut counters) = ([core::ptr::null(); MAX_INPUTS], [0u64; MAX_INPUTS]);
    let counters = counters.as_mut_ptr();
    let mut at = 0;
    while at < N::INPUTS {
        runs[at] = cursor.locate(&inputs[at], rank).cast_const();
        if inputs[at].is_counter {
            // SAFETY: `runs` has just shown that `at` is below `MAX_INPUTS`.
            unsafe { counters.add(at).write(runs[at].addr() as u64) };
            runs[at] = counters.wrapping_add(at).cast();
        }
        at += 1;
    }
    // SAFETY: each pointer leads to one value of its input.
    unsafe { node.get(&runs[..N::INPUTS], 0) }
}

/// Writes the node's values to `target`.
///
/// # Safety
///
/// As for `Space::assign`. `inputs` are the node's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn assign<N: Node>(target: &Operand, extents: &[usize], node: &N, inputs: &[Operand]) {
    let (rank, (outer, len), mut row) = (extents.len(), rows(extents), Cursor::START);
    for _ in 0..if len == 0 { 0 } else { count(outer) } {
        for position in 0..len {
            let cursor = row.at(rank, position);
            let to = cursor.locate(target, rank).cast::<N::Element>();
            // SAFETY: the position lies in the target, to which the node broadcasts.
            unsafe { to.write(value(node, inputs, cursor, rank)) };
        }
        row.advance(outer);
    }
}

/// Copies `source` to `target`.
///
/// # Safety
///
/// As for `Space::copy`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn copy(target: &Operand, extents: &[usize], source: &Operand) {
    let (rank, mut cursor) = (extents.len(), Cursor::START);
    for _ in 0..count(extents) {
        let (to, from) = (cursor.locate(target, rank), cursor.locate(source, rank));
        // SAFETY: the position lies in both, and they do not overlap.
        unsafe { to.copy_from_nonoverlapping(from, target.size) };
        cursor.advance(extents);
    }
}

/// Reduces the node's values into `target`, which has the extents `kept`.
///
/// # Safety
///
/// As for `Space::reduce`. `inputs` are the node's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn reduce<N: Node<Element: Scalar>, R: Reducer<N::Element>>(
    (target, kept): (&Operand, &[usize]),
    extents: &[usize],
    node: &N,
    inputs: &[Operand],
) {
    let (rank, mut result, mut reduced) = (extents.len(), Cursor::START, [1; MAX_RANK]);
    each_axis!(axis < rank => if kept[axis] == 1 { reduced[axis] = extents[axis] });
    let (outer, len) = rows(&reduced[..rank]);
    for _ in 0..count(kept) {
        let (mut tally, mut row) = (Tally::new(), result);
        for _ in 0..if len == 0 { 0 } else { count(outer) } {
            for position in 0..len {
                // SAFETY: the position lies in the node's extents.
                tally.add(R::KIND, unsafe { value(node, inputs, row.at(rank, position), rank) });
            }
            row.advance(outer);
        }
        // SAFETY: the position lies in the target, which holds `R::Output`.
        unsafe { result.locate(target, rank).cast::<R::Output>().write(tally.result(R::KIND)) };
        result.advance(kept);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn count(extents: &[usize]) -> usize {
    let mut count = 1;
    each_axis!(axis < extents.len() => count *= extents[axis]);
    count
}

/// What a reduction from `T` to `U` knows of the values so far.
struct Tally<T, U> {
    count: usize,
    /// The sum of integers, or of the floats since the last multiple of [`Self::BLOCK`].
    sum: U,
    /// The sum of the earlier floats.
    total: f64,
    best: T,
    best_at: usize,
}

impl<T: Scalar, U: Scalar> Tally<T, U> {
    /// So few additions in `f32` keep to the error bound of a sum.
    const BLOCK: usize = 8;
    const IS_FLOAT: bool = matches!(<U as Element>::DTYPE, DType::F32 | DType::F64);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new() -> Self {
        Self { count: 0, sum: U::default(), total: 0.0, best: T::default(), best_at: 0 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(&mut self, kind: Reduction, value: T) {
        let is_nan = |value: T| value.partial_cmp(&value).is_none();
        let better = match kind {
            Reduction::Sum | Reduction::Mean => {
                if Self::IS_FLOAT && self.count > 0 && self.count.is_multiple_of(Self::BLOCK) {
                    self.total += core::mem::take(&mut self.sum).cast::<f64>();
                }
                self.sum = Arithmetic::binary(self.sum, BinaryOp::Add, value.cast());
                false
            }
            Reduction::Max | Reduction::ArgMax | Reduction::Any => value > self.best,
            Reduction::Min | Reduction::ArgMin | Reduction::All => value < self.best,
        };
        if self.count == 0 || better || is_nan(value) && !is_nan(self.best) {
            (self.best, self.best_at) = (value, self.count);
        }
        self.count += 1;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn result(self, kind: Reduction) -> U {
        let total = self.total + self.sum.cast::<f64>();
        match kind {
            Reduction::Sum if !Self::IS_FLOAT || self.count <= Self::BLOCK => self.sum,
            Reduction::Sum => total.cast(),
            Reduction::Mean => (total / self.count as f64).cast(),
            Reduction::ArgMin | Reduction::ArgMax => (self.best_at as u64).cast(),
            Reduction::All if self.count == 0 => 1u8.cast(),
            _ => self.best.cast(),
        }
    }
}
