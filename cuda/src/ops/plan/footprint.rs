//! Where one input's part of a tile lies, in global and in shared memory.

use smallvec::SmallVec;

use super::nest::Nest;
use super::shape::Shape;

/// The most axes in each of a tile's lists: `TILE_AXES` in `stage.cuh`.
pub(super) const TILE_AXES: usize = 4;
/// A gap of up to this many bytes is fetched along with the elements around it.
const GAP: usize = 32;

/// A number for each axis of a nest.
pub(super) type PerAxis<T> = SmallVec<[T; 8]>;

/// The segments of global memory that hold one operand's part of a box.
pub(super) struct Footprint {
    /// The bytes in a segment.
    pub length: usize,
    /// The axes that tell segments apart.
    pub outer: PerAxis<usize>,
    /// The axis along which a larger box has longer segments, if any.
    pub open: Option<usize>,
    /// The most 16-byte chunks that cover a segment.
    pub chunks: usize,
    pub segments: usize,
    /// Bytes from the lowest to the box's first element.
    pub origin: usize,
    /// Whether each segment of each tile starts a chunk.
    aligned: bool,
}

impl Footprint {
    pub fn new(nest: &Nest, operand: usize, shape: &Shape) -> Self {
        let Shape { extents, steps, levels, .. } = shape;
        let stride = |axis: usize| nest.axes[axis].strides[operand];
        let (mut length, mut open) = (nest.operands[operand].size(), None);
        let (mut outer, mut origin, mut moves) = (PerAxis::new(), 0, 0);
        for axis in moving_axes(nest, operand) {
            let (distance, whole) = (stride(axis).unsigned_abs(), nest.axes[axis].extent);
            let reach = distance * (extents[axis] - 1);
            if distance <= length + GAP {
                length += reach;
                open = open.or((extents[axis] < whole).then_some(axis));
            } else if reach != 0 {
                outer.push(axis);
                moves |= distance;
            }
            origin += if stride(axis) < 0 { reach } else { 0 };
            moves |= if steps[axis] < whole { distance * steps[axis] } else { 0 };
        }
        let aligned = (moves | nest.operands[operand].phase().wrapping_sub(origin)) % 16 == 0;
        let chunks = (length + if aligned { 0 } else { 15 }).div_ceil(16);

        // The run's axes come last, so the segments that its overlap does not reach can be left out.
        outer.sort_unstable_by_key(|&axis| (axis <= *levels, axis));
        let forwards = |axis: &usize| outer.contains(axis) && stride(*axis) > 0;
        let first = (0..=*levels).rev().take_while(forwards).last().unwrap_or(levels + 1);
        let in_run = shape.run_length().div_ceil(extents[..first].iter().product());
        let others = outer.iter().filter(|axis| !(first..=*levels).contains(axis));
        let segments = others.fold(in_run, |count, &axis| count * extents[axis]);
        Self { length, outer, open, chunks, segments, origin, aligned }
    }

    /// The axes along which an operand has no large gap, innermost first.
    pub fn dense_axes(nest: &Nest, operand: usize) -> PerAxis<usize> {
        let mut length = nest.operands[operand].size();
        let dense = |&axis: &usize| {
            let (stride, before) = (nest.axes[axis].strides[operand].unsigned_abs(), length);
            length += stride * (nest.axes[axis].extent - 1);
            stride <= before + GAP
        };
        moving_axes(nest, operand).into_iter().take_while(dense).collect()
    }

    /// The strides in shared memory, with `padding` chunks more on the innermost axis between segments.
    pub fn place(&self, nest: &Nest, operand: usize, extents: &[usize], padding: usize) -> Placed {
        let mut strides: PerAxis<_> = nest.axes.iter().map(|axis| axis.strides[operand]).collect();
        // Two segments never share a chunk.
        let (mut reach, apart) = (self.length, if self.aligned { 0 } else { 15 });
        let (mut last, mut end) = (self.segments - 1, self.length);
        for &axis in &self.outer {
            let padded = Some(&axis) == self.outer.iter().min();
            let least = reach + apart + if padded { 16 * padding } else { 0 };
            let pitch = least + strides[axis].unsigned_abs().wrapping_sub(least) % 16;
            strides[axis] = strides[axis].signum() * pitch as isize;
            reach += pitch * (extents[axis] - 1);
            end += pitch * (last % extents[axis]);
            last /= extents[axis];
        }
        let back = |(stride, extent): (&isize, &usize)| (-stride).max(0) as usize * (extent - 1);
        let origin = strides.iter().zip(extents).map(back).sum();
        // A misaligned vector is read as whole chunks, of which the last may lie past the data.
        Placed { strides, origin, bytes: (end + 48).next_multiple_of(128) }
    }
}

/// The axes along which an operand moves, by rising stride.
fn moving_axes(nest: &Nest, operand: usize) -> PerAxis<usize> {
    let stride = |axis: usize| nest.axes[axis].strides[operand].unsigned_abs();
    let mut axes: PerAxis<_> = (0..nest.axes.len()).filter(|&axis| stride(axis) != 0).collect();
    axes.sort_by_key(|&axis| stride(axis));
    axes
}

/// One input's part of a tile in shared memory.
pub(super) struct Placed {
    pub strides: PerAxis<isize>,
    /// Bytes from the lowest to the box's first element.
    pub origin: usize,
    pub bytes: usize,
}
