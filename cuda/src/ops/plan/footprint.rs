//! Where one input's part of a tile lies, in global and in shared memory.

use smallvec::SmallVec;

use super::nest::Nest;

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
    /// For boxes of `extents` that lie `steps` apart.
    pub fn new(nest: &Nest, operand: usize, extents: &[usize], steps: &[usize]) -> Self {
        let stride = |axis: usize| nest.axes[axis].strides[operand].unsigned_abs();
        let mut order: PerAxis<_> = (0..extents.len()).filter(|&axis| stride(axis) != 0).collect();
        order.sort_by_key(|&axis| stride(axis));
        let (mut length, mut open) = (nest.operands[operand].size(), None);
        let (mut outer, mut origin, mut moves) = (PerAxis::new(), 0, 0);
        for axis in order {
            let (reach, whole) = (stride(axis) * (extents[axis] - 1), nest.axes[axis].extent);
            if stride(axis) <= length + GAP {
                length += reach;
                open = open.or((extents[axis] < whole).then_some(axis));
            } else if reach != 0 {
                outer.push(axis);
                moves |= stride(axis);
            }
            origin += if nest.axes[axis].strides[operand] < 0 { reach } else { 0 };
            moves |= if extents[axis] < whole { stride(axis) * steps[axis] } else { 0 };
        }
        outer.sort_unstable();
        let aligned = (moves | nest.operands[operand].phase().wrapping_sub(origin)) % 16 == 0;
        let chunks = (length + if aligned { 0 } else { 15 }).div_ceil(16);
        let segments = outer.iter().map(|&axis| extents[axis]).product();
        Self { length, outer, open, chunks, segments, origin, aligned }
    }

    /// The strides in shared memory, with `padding` chunks after each segment.
    pub fn place(&self, nest: &Nest, operand: usize, extents: &[usize], padding: usize) -> Placed {
        let mut strides: PerAxis<_> = nest.axes.iter().map(|axis| axis.strides[operand]).collect();
        // Two segments never share a chunk.
        let (mut reach, apart) = (self.length, if self.aligned { 0 } else { 15 });
        for (rank, &axis) in self.outer.iter().enumerate() {
            let least = reach + apart + if rank == 0 { 16 * padding } else { 0 };
            let pitch = least + strides[axis].unsigned_abs().wrapping_sub(least) % 16;
            strides[axis] = strides[axis].signum() * pitch as isize;
            reach += pitch * (extents[axis] - 1);
        }
        let back = |(stride, extent): (&isize, &usize)| (-stride).max(0) as usize * (extent - 1);
        let origin = strides.iter().zip(extents).map(back).sum();
        // A misaligned vector is read as whole chunks, of which the last may lie past the data.
        Placed { strides, origin, bytes: (reach + 48).next_multiple_of(128) }
    }
}

/// One input's part of a tile in shared memory.
pub(super) struct Placed {
    pub strides: PerAxis<isize>,
    /// Bytes from the lowest to the box's first element.
    pub origin: usize,
    pub bytes: usize,
}
