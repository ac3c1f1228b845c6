//! The loops of one launch.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tenspan::backend::{ByteStrides, Walk, simplify};
use tenspan::{Extents, MAX_RANK};

use super::PHASES;
use super::launch::Base;
use crate::ops::formula::Type;

/// Counts and spans under this are computed in 32 bits, with room for a block's overhang.
const NARROW: usize = (1 << 31) - (1 << 16);
/// Spans may halve a nest this many times. More launches would cost more than 64-bit offsets do.
const MOST_CUTS: usize = 10;

#[derive(Clone, Copy, Debug)]
pub(in crate::ops) struct Operand {
    /// `None` for a counter, which is no memory.
    pub ty: Option<Type>,
    pub base: Base,
    /// Bytes from the base to the element at which the loops start.
    pub offset: isize,
    base_phase: usize,
}

impl Operand {
    pub fn new(ty: Option<Type>, base: Base, base_phase: usize) -> Self {
        Self { ty, base, offset: 0, base_phase }
    }

    /// The bytes of an element, and none for a counter.
    pub fn size(&self) -> usize {
        self.ty.map_or(0, Type::size)
    }

    /// The first element's address modulo [`PHASES`].
    pub fn phase(&self) -> usize {
        self.base_phase.wrapping_add_signed(self.offset) % PHASES
    }
}

#[derive(Clone, Debug)]
pub(in crate::ops) struct Axis {
    pub extent: usize,
    /// In bytes, for each operand.
    pub strides: SmallVec<[isize; 4]>,
}

impl Axis {
    /// An axis of one step.
    pub fn unit(operands: usize) -> Self {
        Self { extent: 1, strides: smallvec![0; operands] }
    }

    /// The same elements in groups of `size`. The last group may be short.
    pub fn grouped(&self, size: usize) -> Self {
        let strides = self.strides.iter().map(|stride| stride.wrapping_mul(size as isize));
        Self { extent: self.extent.div_ceil(size), strides: strides.collect() }
    }

    fn reach(&self, operand: usize) -> isize {
        self.strides[operand] * (self.extent - 1) as isize
    }
}

/// The fewest loops over some operands, of which the output is the last.
#[derive(Clone, Debug)]
pub(in crate::ops) struct Nest {
    /// Innermost first. No extent is under 2.
    pub axes: Vec<Axis>,
    pub operands: Vec<Operand>,
}

impl Nest {
    /// The loops over `extents`, in the memory order of operand `lead`.
    pub fn new(extents: &[usize], operands: &[(Operand, ByteStrides)], lead: usize) -> Self {
        let axis = |at: usize| Axis {
            extent: extents[at],
            strides: operands.iter().map(|(_, strides)| strides[at]).collect(),
        };
        let axes = (0..extents.len()).rev().map(axis).collect();
        let mut nest = Self { axes, operands: operands.iter().map(|it| it.0).collect() };
        nest.follow(lead);
        nest
    }

    /// Reorders the loops so that `lead` moves forwards, by strides that rise from the innermost.
    /// The axes along which it does not move come last.
    pub fn follow(&mut self, lead: usize) {
        let stride =
            |operand: usize, at| self.axes.get(at).map_or(0, |it: &Axis| it.strides[operand]);
        let walk =
            |operand| Walk::new(std::array::from_fn::<_, MAX_RANK, _>(|at| stride(operand, at)));
        let mut walks: Vec<_> = (0..self.operands.len()).map(walk).collect();
        walks.swap(0, lead);
        let extents = Extents::from_fn(self.axes.len(), |at| self.axes[at].extent);
        let extents = simplify(&extents, &mut walks);
        walks.swap(0, lead);

        let axis = |at: usize| Axis {
            extent: extents[at],
            strides: walks.iter().map(|walk| walk.strides[at]).collect(),
        };
        self.axes = (0..extents.len()).rev().map(axis).collect();
        self.axes.sort_by_key(|axis| axis.strides[lead] == 0);
        self.operands.iter_mut().zip(&walks).for_each(|(it, walk)| it.offset += walk.offset);
    }

    /// Joins the neighbours that every operand crosses evenly, and keeps the order.
    pub fn merge(&mut self) {
        self.axes.dedup_by(|outer, inner| {
            let joins = outer.strides == inner.grouped(inner.extent).strides;
            inner.extent *= if joins { outer.extent } else { 1 };
            joins
        });
    }

    /// Walks one axis from its other end.
    pub fn flip(&mut self, axis: usize) {
        let axis = &mut self.axes[axis];
        for (index, operand) in self.operands.iter_mut().enumerate() {
            operand.offset += axis.reach(index);
            axis.strides[index] = -axis.strides[index];
        }
    }

    /// Makes `scratch` the output, with `stride` between its values in the order of the loops.
    /// Returns the loops from there to the former output.
    pub fn divert(&mut self, scratch: Operand, stride: usize) -> Self {
        let (output, mut stride) = (self.output(), stride as isize);
        let target = std::mem::replace(&mut self.operands[output], scratch);
        let kept = self.axes.iter_mut().filter(|axis| axis.strides[output] != 0);
        let axes = kept.map(|axis| {
            let strides = smallvec![stride, std::mem::replace(&mut axis.strides[output], stride)];
            stride *= axis.extent as isize;
            Axis { extent: axis.extent, strides }
        });
        Self { axes: axes.collect(), operands: vec![scratch, target] }
    }

    pub fn output(&self) -> usize {
        self.operands.len() - 1
    }

    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    /// The bytes of the distinct elements of an operand.
    pub fn bytes(&self, operand: usize) -> usize {
        let moving = self.axes.iter().filter(|axis| axis.strides[operand] != 0);
        let count: usize = moving.map(|axis| axis.extent).product();
        count.saturating_mul(self.operands[operand].size())
    }

    /// Whether an operand is so much smaller than the work that the caches serve it.
    pub fn is_minor(&self, operand: usize) -> bool {
        self.bytes(operand) <= self.count() / 16
    }

    /// The first of the inputs with the most bytes, unless all are counters.
    pub fn largest_input(&self) -> Option<usize> {
        let inputs = (0..self.output()).rev().filter(|&input| self.operands[input].ty.is_some());
        inputs.max_by_key(|&input| self.bytes(input))
    }

    /// The bytes that an operand touches, around its first element.
    pub fn span(&self, operand: usize) -> Range<isize> {
        let reaches = || self.axes.iter().map(|axis| axis.reach(operand));
        let high = reaches().map(|reach| reach.max(0)).sum::<isize>();
        reaches().map(|reach| reach.min(0)).sum()..high + self.operands[operand].size() as isize
    }

    /// Whether every index and offset fits in 32 bits.
    pub fn is_narrow(&self) -> bool {
        self.count() < NARROW && (0..self.operands.len()).all(|it| self.span(it).len() < NARROW)
    }

    /// Cuts a nest that is not narrow in two, along its farthest-reaching axis if `may_cut` that.
    ///
    /// Operands that reach far along different axes multiply the pieces. Such a nest stays whole
    /// once its count fits in 32 bits.
    pub fn halves(&self, may_cut: impl Fn(&Axis) -> bool) -> Option<[Self; 2]> {
        let halves = self.cut(&may_cut)?;
        let larger = |nest: &Self| nest.cut(&may_cut).map(|[_, second]| second);
        let mut deeper = std::iter::successors(larger(&halves[1]), larger);
        (self.count() >= NARROW || deeper.nth(MOST_CUTS - 1).is_none()).then_some(halves)
    }

    fn cut(&self, may_cut: impl Fn(&Axis) -> bool) -> Option<[Self; 2]> {
        let reach = |axis: &Axis| {
            let reaches = (0..self.operands.len()).map(|it| axis.reach(it).unsigned_abs());
            reaches.fold(axis.extent, usize::max)
        };
        let (at, axis) = self.axes.iter().enumerate().max_by_key(|(_, axis)| reach(axis))?;
        if self.is_narrow() || !may_cut(axis) {
            return None;
        }
        // A round cut leaves the second half aligned as the first.
        let grain = (axis.extent / 2).next_power_of_two().div_ceil(8).min(PHASES);
        let cut = axis.extent / 2 / grain * grain;
        Some([0..cut, cut..axis.extent].map(|range| {
            let mut half = self.clone();
            for (operand, stride) in half.operands.iter_mut().zip(&axis.strides) {
                operand.offset += stride * range.start as isize;
            }
            half.axes[at].extent = range.len();
            half.axes.retain(|axis| axis.extent > 1);
            half
        }))
    }
}

/// Whether `first` and the strides of `operand` along `axes` are all multiples of `bytes`.
pub(super) fn aligned<'a>(
    first: usize,
    axes: impl IntoIterator<Item = &'a Axis>,
    operand: usize,
    bytes: usize,
) -> bool {
    let strides = axes.into_iter().map(|axis| axis.strides[operand].unsigned_abs());
    strides.chain([first]).all(|value| value.is_multiple_of(bytes))
}
