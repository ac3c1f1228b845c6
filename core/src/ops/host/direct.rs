//! Loops that visit one element at a time, with no plan and no scratch memory.
//!
//! They serve small tensors, for which the compiler unrolls them if the shape is static, and
//! processors without caches.

use super::operand::{Operand, advance};
use crate::element::{Arithmetic, BinaryOp, DType, Element, Scalar};
use crate::ops::lower::{MAX_INPUTS, Node};
use crate::ops::space::{Reducer, Reduction};
use crate::shape::{Extents, MAX_RANK, each_axis};

/// The node's value at `index`.
///
/// # Safety
///
/// `inputs` are the node's, and `index` lies in extents that it broadcasts to.
#[inline(always)]
unsafe fn value<N: Node>(node: &N, inputs: &[Operand], index: &[usize]) -> N::Element {
    let (mut runs, mut counters) = ([core::ptr::null(); MAX_INPUTS], [0u64; MAX_INPUTS]);
    let counters = counters.as_mut_ptr();
    let mut at = 0;
    while at < N::INPUTS {
        runs[at] = inputs[at].at(index).cast_const();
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
#[inline(always)]
pub unsafe fn assign<N: Node>(target: &Operand, extents: &[usize], node: &N, inputs: &[Operand]) {
    let mut index = [0; MAX_RANK];
    let index = &mut index[..extents.len()];
    for _ in 0..count(extents) {
        // SAFETY: the index lies in the target, to which the node broadcasts.
        unsafe { target.at(index).cast::<N::Element>().write(value(node, inputs, index)) };
        advance(index, extents);
    }
}

/// Copies `source` to `target`.
///
/// # Safety
///
/// As for `Space::copy`.
#[inline(always)]
pub unsafe fn copy(target: &Operand, extents: &[usize], source: &Operand) {
    let mut index = [0; MAX_RANK];
    let index = &mut index[..extents.len()];
    for _ in 0..count(extents) {
        // SAFETY: the index lies in both, and they do not overlap.
        unsafe { target.at(index).copy_from_nonoverlapping(source.at(index), target.size) };
        advance(index, extents);
    }
}

/// Reduces the node's values into `target`, which has the extents `kept`.
///
/// # Safety
///
/// As for `Space::reduce`. `inputs` are the node's.
#[inline(always)]
pub unsafe fn reduce<N: Node<Element: Scalar>, R: Reducer<N::Element>>(
    (target, kept): (&Operand, &[usize]),
    extents: &[usize],
    node: &N,
    inputs: &[Operand],
) {
    let rank = extents.len();
    let reduced = Extents::from_fn(rank, |axis| if kept[axis] == 1 { extents[axis] } else { 1 });
    let (mut outer, mut inner, mut index) = ([0; MAX_RANK], [0; MAX_RANK], [0; MAX_RANK]);
    for _ in 0..count(kept) {
        let mut tally = Tally::new();
        for _ in 0..count(&reduced) {
            for axis in 0..rank {
                index[axis] = outer[axis] + inner[axis];
            }
            // SAFETY: the index lies in the node's extents.
            tally.add(R::KIND, unsafe { value(node, inputs, &index[..rank]) });
            advance(&mut inner, &reduced);
        }
        // SAFETY: the index lies in the target, which holds `R::Output`.
        unsafe { target.at(&outer[..rank]).cast::<R::Output>().write(tally.result(R::KIND)) };
        advance(&mut outer, kept);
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

    #[inline(always)]
    fn new() -> Self {
        Self { count: 0, sum: U::default(), total: 0.0, best: T::default(), best_at: 0 }
    }

    #[inline(always)]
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

    #[inline(always)]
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
