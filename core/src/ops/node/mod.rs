//! The nodes of an expression tree.
//!
//! Their types hold no shape and no layout, so the host's loops are compiled once for each formula.
//! A tree does two things: it computes one value on the host, and it lowers itself to a program.

mod axes;
mod leaves;
mod lowering;
mod values;

pub use axes::{Permuted, Stretched};
pub use leaves::{Constant, Counter, Leaf, Own};
pub use lowering::{Lowered, Lowering};
pub use values::{Binary, Select, Step1, Step2, Unary};

use crate::layout::Region;
use crate::program::AxisMap;
use crate::{Element, Extents, Memory, Result};

pub type Handle<N> = <<N as Node>::Memory as Memory>::Handle;

/// What a tree holds. A part that occurs twice counts twice.
#[derive(Clone, Copy)]
pub struct Census {
    /// Tensors and counters.
    pub inputs: usize,
    /// Values in its program.
    pub values: usize,
    pub folds: usize,
    /// The bytes in its largest element.
    pub widest: usize,
    /// Whether it reads the destination of an `update`.
    pub in_place: bool,
}

impl Census {
    /// One value of type `T` that reads so many inputs.
    pub const fn of<T>(inputs: usize) -> Self {
        Self { inputs, values: 1, folds: 0, widest: size_of::<T>(), in_place: false }
    }

    pub const fn and(self, other: Self) -> Self {
        Self {
            inputs: self.inputs + other.inputs,
            values: self.values + other.values,
            folds: self.folds + other.folds,
            widest: if self.widest > other.widest { self.widest } else { other.widest },
            in_place: self.in_place || other.in_place,
        }
    }
}

/// Gives a tree on the host the elements of its inputs at one index.
pub trait Reader: Copy {
    /// The element of the next input, which is `region`.
    ///
    /// # Safety
    ///
    /// The region holds `T` in host memory, and the reader was made for the tree that has it.
    unsafe fn read<T: Copy, H>(self, region: &Region<H>) -> T;

    /// The value of the next input, which counts through `extents`.
    ///
    /// # Safety
    ///
    /// The reader was made for the tree that has the counter.
    unsafe fn count(self, extents: &Extents) -> u64;

    /// The reader for what comes after so many inputs.
    fn after(self, inputs: usize) -> Self;

    /// The reader for the source of a node whose axis `i` is the source's axis `order[i]`.
    fn permuted(self, order: &Extents) -> Self;
}

/// One node of an expression tree.
///
/// # Safety
///
/// `CENSUS` counts no less than `lower` adds, and exactly the inputs that `lower` and `value` take,
/// in one order. The program is well typed and gives an `Element`. Once `extents` has succeeded, or
/// `lower` has found no fault, each input is readable at every index of any shape that those
/// extents broadcast to, for as long as the node lives. Threads may call `value` at the same time.
pub unsafe trait Node: Copy {
    /// The type of the values.
    type Element: Element;
    /// The memory that every input lives in.
    type Memory: Memory;

    const CENSUS: Census;
    /// Whether the values are those of the only input, unchanged.
    const IS_COPY: bool = false;
    /// Whether it is one shared view, which `region` gives.
    const IS_VIEW: bool = false;
    /// Whether the values are `f16`, and are those of `unrounded` once rounded. The host can then
    /// round many at a time.
    const ROUNDED: bool = false;

    /// The shape, once every run-time extent below this node is found to agree. It is inlined, so
    /// that it folds away for constant shapes.
    fn extents(&self) -> Result<Extents>;

    /// Adds the node's values to a program, and checks its extents. With `LOOPS`, each value gets a
    /// loop for the host. For the root, `axes` is the identity at the rank of the result.
    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<Self>>,
    ) -> Lowered;

    /// The elements of a node that `IS_VIEW`.
    fn region(&self) -> &Region<Handle<Self>> {
        unreachable!("the node is no view")
    }

    /// Whether each destination of an `update` that it reads is `target`.
    fn updates_only(&self, target: &Region<Handle<Self>>) -> bool;

    /// Computes one value on the host.
    ///
    /// # Safety
    ///
    /// The tree is in host memory and has no fold, and the reader is at one of its indices.
    unsafe fn value<R: Reader>(&self, reader: R) -> Self::Element;

    /// The value before its last rounding.
    ///
    /// # Safety
    ///
    /// As for `value`. The node is `ROUNDED`.
    unsafe fn unrounded<R: Reader>(&self, _reader: R) -> f32 {
        unreachable!("the node does not round")
    }
}
