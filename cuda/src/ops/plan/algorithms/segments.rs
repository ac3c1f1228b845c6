//! Plans for `keys.cuh` and `segments.cuh`: scatters, and folds of segments.

use tenspan::backend::{ByteStrides, Geometry, Lookup, Twin};
use tenspan::{DType, Element, Extents, MAX_RANK};

use super::scan::{Scan, fold_types};
use super::sort::Sort;
use super::{Array, Code, Indices, Nest, Operand, Plan, Type, WIDE, Walk};
use super::{common_power, type_of, unused};

/// The entries that a thread folds: the most that leave enough threads to fill the GPU.
const CHUNKS: [usize; 2] = [16, 128];

/// `Keys` in `keys.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Keys {
    indices: Indices,
    count: u64,
    step: u64,
    none: u64,
}

/// A launch of `keys.cuh`.
pub(super) struct Numbering<'a> {
    task: &'static str,
    indices: &'a Array,
    keys: Keys,
}

impl<'a> Numbering<'a> {
    pub fn checking(indices: &'a Array, limit: usize) -> Self {
        Self::new("Check", indices, limit, 0)
    }

    fn new(task: &'static str, indices: &'a Array, limit: usize, count: usize) -> Self {
        let keys =
            Keys { indices: Indices::new(indices, limit), count: count as u64, step: 0, none: 0 };
        Self { task, indices, keys }
    }
}

/// `Segments` in `segments.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Header {
    entries: Walk,
    rows: Walk,
    columns: Walk,
    count: u64,
    chunk: u64,
    first_key: u64,
}

/// Rows of values on their way to rows of a target.
struct Segments {
    /// Over a row of the values and one of the target.
    columns: Nest,
    entries: Walk,
    count: usize,
    rows: Walk,
    first_key: usize,
    keys: Operand,
    /// The entry that each key belongs to, if they were sorted.
    order: Option<Operand>,
    is_wide: bool,
}

/// The loops over the axes of `values` and `target` that are not `skipped`.
fn columns(
    extents: &Extents,
    skipped: std::ops::Range<usize>,
    sides: [(Operand, ByteStrides); 2],
) -> Nest {
    let kept =
        Extents::from_fn(
            extents.len(),
            |axis| if skipped.contains(&axis) { 1 } else { extents[axis] },
        );
    Nest::new(&kept, &sides, 0)
}

impl Segments {
    /// For keys that count from 1, and rows along the first axis.
    fn in_order(values: &Array, target: &Array, keys: Operand) -> Self {
        let sides = [values, target].map(|side| (side.operand(), side.strides));
        let rows = |side: &Array| Walk::in_order(&side.extents[..1], &[&side.strides]);
        Self {
            columns: columns(&values.extents, 0..1, sides),
            entries: rows(values),
            count: values.extents[0],
            rows: rows(target),
            first_key: 1,
            keys,
            order: None,
            is_wide: values.count().max(target.count()) >= WIDE,
        }
    }

    /// Joins up to `most` neighbouring columns, of elements of these sizes, in aligned vectors.
    fn vectorise(&mut self, sizes: [usize; 2], most: usize) -> usize {
        let Some((inner, outer)) = self.columns.axes.split_first_mut() else { return 1 };
        let apart = [(&self.entries, 0), (&self.rows, 1)].into_iter().flat_map(|(walk, side)| {
            let strides = walk.strides[0].iter().map(|&it| it as usize);
            let others = outer.iter().map(move |axis| axis.strides[side] as usize);
            let bytes = strides.chain(others).chain([self.columns.operands[side].phase()]);
            bytes.map(move |bytes| if bytes % sizes[side] == 0 { bytes / sizes[side] } else { 1 })
        });
        let is_packed = inner.strides[..] == sizes.map(|size| size as isize);
        let vector = if is_packed { common_power(apart.chain([inner.extent]), most) } else { 1 };
        *inner = inner.grouped(vector);
        vector
    }

    fn code(&self, task: &str) -> Code {
        (Code::new("segments.cuh")
            .line(format_args!("typedef {} Destination;", type_of(&self.keys))))
        .define("TASK", task)
        .define("IS_SORTED", self.order.is_some() && task != "OfTotals")
        .define("WIDE", self.is_wide)
    }

    /// `earlier` and `later` are keys, totals and lengths.
    fn launch(
        &self,
        plan: &mut Plan,
        code: Code,
        [count, chunk]: [usize; 2],
        [earlier, later]: [[Operand; 3]; 2],
    ) {
        let header = Header {
            entries: self.entries,
            rows: self.rows,
            columns: Walk::new(&self.columns.axes),
            count: count as u64,
            chunk: chunk as u64,
            first_key: self.first_key as u64,
        };
        let (sides, order) = (&self.columns.operands, self.order.unwrap_or_else(unused));
        let operands = [
            sides[0], sides[1], earlier[0], order, earlier[1], earlier[2], later[0], later[1],
            later[2],
        ];
        plan.add_threads(code, count.div_ceil(chunk) * self.columns.count(), &header, &operands);
    }

    /// Moves the last entry of each run.
    fn keep_last(mut self, plan: &mut Plan, dtype: DType) {
        let size = dtype.size();
        let vector =
            self.vectorise([size; 2], if size.is_power_of_two() { (16 / size).max(1) } else { 1 });
        let word = if vector > 1 { vector * size } else { dtype.align().min(16) };
        let code = (self.code("KeepLast").line(format_args!("typedef Word<{word}> Input;")))
            .define("FOLDS", 0)
            .define("ELEMENT_WORDS", vector * size / word);
        self.launch(plan, code, [self.count, 1], [[self.keys, unused(), unused()], [unused(); 3]]);
    }

    /// With `joins`, the target's old values count too. The first `filled` rows get the fold of nothing
    /// beforehand.
    fn fold(mut self, plan: &mut Plan, twin: Twin, joins: bool, filled: usize) {
        let types = [0, 1].map(|side| type_of(&self.columns.operands[side]));
        let most = (16 / types[0].size().max(types[1].size())).min(32 / twin.total_bytes).max(1);
        let vector = self.vectorise(types.map(Type::size), 1 << most.ilog2());
        let code = |task| {
            (self.code(task).line(fold_types(twin, types[0], types[1])))
                .define("FOLDS", 1)
                .define("JOINS", joins)
                .define("VECTOR", vector)
        };
        if filled > 0 {
            self.launch(plan, code("Fill"), [filled, 1], [[unused(); 3]; 2]);
        }
        let (width, mut count, mut task) = (self.columns.count(), self.count, "OfValues");
        let mut earlier = [self.keys, unused(), unused()];
        while count > 0 {
            let chunk = (count * width / (2048 * plan.multiprocessors)).clamp(CHUNKS[0], CHUNKS[1]);
            let chunk = if count <= 2 * CHUNKS[0] { count } else { chunk.next_multiple_of(8) };
            let left = if count > chunk { 2 * count.div_ceil(chunk) } else { 0 };
            let totals = Type::Total { size: vector * twin.total_bytes };
            let later = [(type_of(&self.keys), left), (totals, left * width), (Type::U64, left)];
            let later = later.map(|(ty, count)| plan.reserve(ty, count));
            self.launch(plan, code(task), [count, chunk], [earlier, later]);
            (count, earlier, task) = (left, later, "OfTotals");
        }
    }
}

/// The type of keys up to this one.
fn key_type(greatest: usize) -> Type {
    if greatest <= u32::MAX as usize { Type::Scalar(DType::U32) } else { Type::U64 }
}

impl Plan {
    pub(super) fn check_indices(&mut self, numbering: &Numbering) {
        self.number(numbering, Type::U64);
    }

    /// Gives the keys, of this type.
    fn number(&mut self, &Numbering { task, indices, ref keys }: &Numbering, ty: Type) -> Operand {
        let numbers = self.reserve(ty, keys.count as usize);
        let types = format!("typedef {} Item;\ntypedef {ty} Destination;", indices.dtype);
        let (code, threads) =
            (Code::new("keys.cuh").line(types), indices.count().max(keys.count as usize));
        self.add_threads(code.define("TASK", task), threads, keys, &[indices.operand(), numbers]);
        numbers
    }

    pub(super) fn scatter(
        &mut self,
        (lookup, twin): (Lookup, Option<Twin>),
        values: &Array,
        indices: &Array,
        target: &Array,
    ) {
        let (axis, count, limit) = (lookup.axis, indices.count(), target.extents[lookup.axis]);
        if [values.count(), target.count(), values.dtype.size()].contains(&0) {
            return self.check_indices(&Numbering::checking(indices, limit));
        }
        // One index collides with no other, so nothing needs sorting out.
        if count == 1 && twin.is_none() {
            return self.move_parts(lookup, [target, indices, values], true);
        }
        // An index for each value names one element, by its row-major position. Others name rows.
        let (of_values, of_target) = match lookup.is_elementwise {
            true => (0..values.extents.len(), 0..target.extents.len()),
            false => (axis..axis + indices.extents.len(), axis..axis + 1),
        };
        let mut positions = Geometry::row_major(target.extents, 1).strides;
        let step = if lookup.is_elementwise { std::mem::take(&mut positions[axis]) } else { 1 };
        let positions = if lookup.is_elementwise { positions } else { [0; MAX_RANK] };
        let rows: usize = target.extents[of_target.clone()].iter().product();
        let walk = Walk::in_order(&indices.extents, &[&indices.strides, &positions]);
        let keys = Keys {
            indices: Indices { walk, limit: limit as u64 },
            count: count as u64,
            step: step as u64,
            none: rows as u64,
        };
        let mut keys = self.number(&Numbering { task: "Scatter", indices, keys }, key_type(rows));

        let mut order = None;
        if count > 1 {
            let (items, digits) = (keys, rows.ilog2() as usize / 8 + 1);
            keys = self.reserve(type_of(&items), count);
            order = Some(self.reserve(Type::Scalar(DType::U32), count));
            let (values, positions) = (Some(keys), order);
            self.sort(&Sort {
                items,
                values,
                positions,
                rows: 1,
                len: count,
                k: count,
                digits,
                is_descending: false,
            });
        }
        let [own, _] = lookup.strides(&target.strides, &indices.strides, indices.extents.len());
        let sides = [(values.operand(), values.strides), (target.operand(), own)];
        let part = |side: &Array, axes: std::ops::Range<usize>| {
            Walk::in_order(&side.extents[axes.clone()], &[&side.strides[axes]])
        };
        let segments = Segments {
            columns: columns(&values.extents, of_values.clone(), sides),
            entries: part(values, of_values),
            count,
            rows: part(target, of_target),
            first_key: 0,
            keys,
            order,
            is_wide: values.count().max(target.count()) >= WIDE,
        };
        match twin {
            Some(twin) => segments.fold(self, twin, true, 0),
            None => segments.keep_last(self, values.dtype),
        }
    }

    pub(super) fn segments(&mut self, twin: Twin, values: &Array, offsets: &Array, target: &Array) {
        let (len, is_empty) = (values.extents[0], target.count() == 0);
        let numbering = Numbering::new("Offsets", offsets, len + 1, if is_empty { 0 } else { len });
        let keys = self.number(&numbering, key_type(offsets.count()));
        if !is_empty {
            Segments::in_order(values, target, keys).fold(self, twin, false, target.extents[0]);
        }
    }

    pub(super) fn runs(&mut self, twin: Twin, [values, ids, target, count]: [&Array; 4]) {
        let len = ids.count();
        let keys = self.number(&Numbering::new("Starts", ids, 0, len), key_type(len));
        self.scan(&Scan::of_counts([keys; 2], 1, len));
        self.copy_last(keys, len, count);
        if target.count() > 0 {
            Segments::in_order(values, target, keys).fold(self, twin, false, 0);
        }
    }
}
