//! The box of the index space that one block takes through shared memory.

use super::footprint::{Footprint, PerAxis, TILE_AXES};
use super::nest::{Axis, Nest, aligned};

/// Tiles meet at multiples of this many bytes, so that no sector is written in parts.
pub(super) const SEAM: usize = 32;

/// A box of the index space, and how it is written.
#[derive(Clone)]
pub(super) struct Shape {
    /// The box, overlap included.
    pub extents: PerAxis<usize>,
    /// From one box to the next.
    pub steps: PerAxis<usize>,
    /// A run spans axes 0 to this one.
    pub levels: usize,
    pub columns: PerAxis<usize>,
    /// The reduced axis, which is the last.
    pub fold: Option<usize>,
    /// Elements in a vector.
    pub vector: usize,
    /// The elements by which a run overlaps the next tile's, so that they can meet at a seam.
    pub overlap: usize,
}

impl Shape {
    /// Boxes that lie `steps` apart and do not overlap, if the kernel can do them.
    pub fn new(nest: &Nest, steps: PerAxis<usize>, fold: Option<usize>) -> Option<Self> {
        let (extents, columns) = (steps.clone(), PerAxis::new());
        let mut shape = Self { extents, steps, levels: 0, columns, fold, vector: 1, overlap: 0 };
        while shape.goes_on(nest) && shape.steps[shape.levels + 1] > 1 {
            shape.levels += 1;
        }
        let others = shape.levels + 1..fold.unwrap_or(nest.axes.len());
        shape.columns = others.filter(|&axis| shape.steps[axis] > 1).collect();
        shape.vector = if is_packed(nest) { shape.widest_vector(nest) } else { 1 };
        (shape.columns.len() <= TILE_AXES).then_some(shape)
    }

    /// Whether a run could go on along the next axis.
    fn goes_on(&self, nest: &Nest) -> bool {
        let (axis, stride) = (self.levels, |at: usize| nest.axes[at].strides[nest.output()]);
        is_packed(nest)
            && axis + 1 < self.fold.unwrap_or(nest.axes.len()).min(TILE_AXES)
            && self.steps[axis] == nest.axes[axis].extent
            && stride(axis + 1) == stride(axis) * self.steps[axis] as isize
    }

    /// The same boxes with an overlap, if they would split sectors or end in less than a vector.
    pub fn overlapped(&self, nest: &Nest) -> Option<Self> {
        let size = nest.operands[nest.output()].size();
        let splits = !self.is_aligned(nest, SEAM) || self.vector * size < 16;
        if !is_packed(nest) || !splits || self.advance() * size < SEAM {
            return None;
        }
        let levels = self.levels + usize::from(self.goes_on(nest));
        let mut shape =
            Self { levels, overlap: SEAM / size - 1, vector: 16 / size, ..self.clone() };
        shape.extents[levels] += shape.overlap.div_ceil(shape.row());
        (shape.extents[levels] < nest.axes[levels].extent).then_some(shape)
    }

    /// Sixteen bytes, or what the shortest run holds.
    fn widest_vector(&self, nest: &Nest) -> usize {
        let shortest = self.row() * self.last(nest, self.levels);
        (16 / nest.operands[nest.output()].size()).min(1 << shortest.ilog2())
    }

    /// Whether every run starts at a multiple of `bytes`.
    pub fn is_aligned(&self, nest: &Nest, bytes: usize) -> bool {
        let (output, along) = (nest.output(), &nest.axes[self.levels]);
        let step = self.steps[self.levels];
        let advance = if step < along.extent { along.strides[output] as usize * step } else { 0 };
        let first = nest.operands[output].phase() | advance;
        aligned(first, &nest.axes[self.levels + 1..], output, bytes)
    }

    /// Whether some run is not a whole number of aligned vectors.
    pub fn is_ragged(&self, nest: &Nest) -> bool {
        let bytes = self.vector * nest.operands[nest.output()].size();
        let whole = (self.row() * nest.axes[self.levels].extent).is_multiple_of(self.vector);
        self.overlap > 0 || !whole || !self.is_aligned(nest, bytes)
    }

    pub fn tiles(&self, nest: &Nest, axis: usize) -> usize {
        match nest.axes[axis].extent {
            rows if axis == self.levels => {
                (rows * self.row() - self.overlap).div_ceil(self.advance())
            }
            extent => extent.div_ceil(self.steps[axis]),
        }
    }

    /// The extent of the last tile along an axis.
    pub fn last(&self, nest: &Nest, axis: usize) -> usize {
        nest.axes[axis].extent - (self.tiles(nest, axis) - 1) * self.steps[axis]
    }

    /// The elements in one step of a run's outermost axis.
    pub fn row(&self) -> usize {
        self.extents[..self.levels].iter().product()
    }

    /// The elements from a run's start to the next tile's.
    pub fn advance(&self) -> usize {
        self.row() * self.steps[self.levels]
    }

    pub fn run_length(&self) -> usize {
        self.advance() + self.overlap
    }

    pub fn column_count(&self) -> usize {
        self.columns.iter().map(|&axis| self.extents[axis]).product()
    }

    pub fn fold_count(&self) -> usize {
        self.fold.map_or(1, |axis| self.extents[axis])
    }

    /// Whether the reduced axis is a packed row of the only input, and worth reading in words.
    /// Its first and last word then differ.
    pub fn folds_words(&self, nest: &Nest) -> bool {
        let size = nest.operands[0].size();
        // Under four words it pays only for rows whose single bytes would meet in the same banks.
        let is_row = |axis: &Axis| {
            axis.strides[0] == size as isize && matches!(axis.extent * size, 8 | 12 | 14..)
        };
        nest.output() == 2 && size <= 2 && self.fold.is_some_and(|at| is_row(&nest.axes[at]))
    }

    /// What the end of each inner axis of a run adds to the step between elements.
    pub fn jumps(&self, strides: &[isize]) -> impl Iterator<Item = isize> {
        (0..self.levels).map(move |at| strides[at + 1] - strides[at] * self.extents[at] as isize)
    }

    pub fn footprints(&self, nest: &Nest, inputs: usize) -> Vec<Footprint> {
        (0..inputs).map(|input| Footprint::new(nest, input, self)).collect()
    }
}

fn is_packed(nest: &Nest) -> bool {
    nest.axes[0].strides[nest.output()] == nest.operands[nest.output()].size() as isize
}
