//! How a back end reads an expression.

use crate::Result;
use crate::element::{BinaryOp, Comparison, DType, Element, UnaryOp};
use crate::layout::ByteStrides;
use crate::memory::Memory;
use crate::shape::{Extents, MAX_RANK, each_axis};

/// The most tensors and ranges that one expression reads.
pub const MAX_INPUTS: usize = 16;

/// A tensor that an expression reads, with its strides along the axes of the result.
#[derive(Clone, Copy, Debug)]
pub struct Input<H> {
    /// The element that the result's first element reads.
    pub address: *const u8,
    /// The element type.
    pub dtype: DType,
    /// Zero on the axes that the tensor lacks or is stretched along.
    pub strides: ByteStrides,
    /// The memory's handle.
    pub handle: H,
}

/// An operation in a postfix program. It replaces its arguments on the stack with its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// One argument.
    Unary(UnaryOp),
    /// Two arguments of one type.
    Binary(BinaryOp),
    /// Two arguments of one type; the result is a mask.
    Compare(Comparison),
    /// One scalar argument, converted to this type.
    Cast(DType),
    /// A mask, the value where it is true, and the value where it is false, of any element type.
    Select,
}

/// Receives an expression as a postfix program. All methods but `step` push one value.
pub trait Lowering<H> {
    /// A tensor's element.
    fn input(&mut self, input: Input<H>);
    /// The same, where the tensor is the destination of an update.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn destination(&mut self, input: Input<H>) {
        self.input(input);
    }
    /// A `u64`: the sum of the result's indices, each times its entry in `steps`.
    fn counter(&mut self, steps: ByteStrides);
    /// The same value everywhere, of any element type.
    fn constant(&mut self, _dtype: DType, _bytes: &[u8]) {}
    /// An operation on the values pushed last.
    fn step(&mut self, _step: Step) {}
}

/// For each axis of a node, the axis of the result that it runs along.
#[derive(Clone, Copy, Debug)]
pub struct AxisMap {
    rank: usize,
    targets: [u8; MAX_RANK],
}

impl AxisMap {
    /// The map of a result of rank `rank` to itself.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn identity(rank: usize) -> Self {
        Self { rank, targets: [0, 1, 2, 3, 4, 5, 6, 7] }
    }

    /// The result's axis for `axis` of a node of rank `rank`, which is aligned from the right.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn target(&self, rank: usize, axis: usize) -> usize {
        self.targets[self.rank - rank + axis].into()
    }

    /// The map for a node's source, where the node's axis `i` is the source's axis `order[i]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn permuted(&self, order: &[usize]) -> Self {
        let mut targets = [0; MAX_RANK];
        each_axis!(axis < order.len() => targets[order[axis]] = self.target(order.len(), axis) as u8);
        Self { rank: order.len(), targets }
    }

    /// A node's strides along the result's axes. An extent of 1 gets zero, so that it can stretch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spread(&self, extents: &[usize], strides: &[isize]) -> ByteStrides {
        let mut spread = [0; MAX_RANK];
        each_axis!(axis < extents.len() => if extents[axis] != 1 {
            spread[self.target(extents.len(), axis)] = strides[axis];
        });
        spread
    }
}

/// One node of an expression tree.
///
/// # Safety
///
/// `lower` reports exactly `INPUTS` inputs and counters, and `get` reads them in that order, with
/// those types. Once `extents` has succeeded, each input is readable at every index of any shape
/// that those extents broadcast to, for as long as the node lives. The program is well typed and
/// leaves one `Element`. Threads may call `get` at the same time.
pub unsafe trait Node: Copy {
    /// The type of the values.
    type Element: Element;
    /// The memory that every input lives in.
    type Memory: Memory;

    /// The number of tensors and counters read.
    const INPUTS: usize;
    /// Whether one input is the destination itself, which is then read where it is written.
    const IN_PLACE: bool = false;
    /// Whether the values are those of the only input, unchanged.
    const IS_COPY: bool = false;
    /// Whether the values are `f16`, and are those of `get_unrounded` once rounded. The host can
    /// then round many at a time.
    const ROUNDED: bool = false;

    /// The shape, once every run-time extent below this node is found to agree.
    fn extents(&self) -> Result<Extents>;

    /// Reports the program. For the root, `axes` is the identity at the rank of the result.
    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<Self::Memory as Memory>::Handle>);

    /// Computes one value on the host from item `at` of each run.
    ///
    /// # Safety
    ///
    /// `runs` holds `INPUTS` pointers. Each leads to more than `at` packed, aligned values of its
    /// input's type (`u64` for a counter) in host memory.
    unsafe fn get(&self, runs: &[*const u8], at: usize) -> Self::Element;

    /// The value before its last rounding.
    ///
    /// # Safety
    ///
    /// As for `get`. The node is `ROUNDED`.
    unsafe fn get_unrounded(&self, _runs: &[*const u8], _at: usize) -> f32 {
        unreachable!("the node does not round")
    }
}
