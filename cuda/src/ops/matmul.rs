//! Matrix products: floats through cuBLAS, and the rest as a fused sum of products.

use std::ffi::c_int;

use tenspan::backend::{Class, Function, Region, SUM, packed_size};
use tenspan::{DType, Extents, MAX_RANK, Result};

use super::call::Call;
use super::cublas::{Cublas, Matrix, Product, Workspace, spare_memory};
use super::elementwise::copy;
use super::formula::Type;
use super::plan::padded;
use crate::storage::{Allocation, Handle, Queue, Use};

/// The most pieces of a long product that are added up in one place.
const ROUNDS: usize = 256;
/// The bytes of partial results that a long product may take to run its pieces side by side.
const SIDE_BY_SIDE: usize = 64 << 20;

/// The length of the pieces that an inner extent is cut into, if it is long.
///
/// cuBLAS may add all terms in one running sum, whose error grows with their number. That shows
/// first in `f32`, the only type that has no digits to spare in its accumulator and few in all.
fn piece(dtype: DType, k: usize) -> Option<usize> {
    let (longest, piece) = if dtype == DType::F32 { (4096, 512) } else { (32_768, 4096) };
    (k > longest).then_some(piece)
}

/// # Safety
///
/// As for [`Space::matmul`](tenspan::Space::matmul).
pub(super) unsafe fn matmul(
    op: &'static str,
    target: &Region<Handle>,
    left: &Region<Handle>,
    right: &Region<Handle>,
) -> Result<()> {
    let [target, left, right] = &stacked([target, left, right]);
    let extents = [target.extents[0], target.extents[1], target.extents[2], left.extents[2]];
    let float = target.dtype.scalar().is_some_and(|scalar| scalar.cublas.is_some());
    let narrow = extents.iter().all(|&extent| c_int::try_from(extent).is_ok());
    // A fused sum reads a matrix times a vector once, and loses no digits at any length.
    let is_long_and_thin = piece(target.dtype, extents[3]).is_some() && extents[1..3].contains(&1);
    // SAFETY: the caller's promise.
    if float && narrow && !is_long_and_thin && unsafe { by_cublas(op, target, left, right) }? {
        return Ok(());
    }

    // The axes are batch, m, n and k.
    let ([l0, l1, l2, ..], [r0, r1, r2, ..]) = (left.strides, right.strides);
    let mut call = Call::new();
    let factors = [(left, [l0, l1, 0, l2]), (right, [r0, 0, r2, r1])].map(|(region, strides)| {
        let factor = call.region(region, padded(strides));
        if target.dtype.is(Class::HalfFloat) { call.cast(factor, DType::F32) } else { factor }
    });
    call.formula().apply(Function::Mul, &factors);
    call.reduce(SUM);
    let (extents, ty) = (Extents::from_fn(4, |axis| extents[axis]), Type::Scalar(target.dtype));
    // Stretched operands can ask for more products than the planner can count.
    packed_size(op, extents, 1)?;
    // SAFETY: these strides reach each operand's own elements, and the target's are zero along k.
    // The count fits.
    unsafe { call.run_as(op, &extents, ty, (target.address, target.strides, target.handle)) }
        .map(drop)
}

/// The same products as one tall product, if they share the right operand and their rows follow
/// each other evenly. cuBLAS would read that operand again for each of them.
fn stacked<H: Copy>([target, left, right]: [&Region<H>; 3]) -> [Region<H>; 3] {
    let [batch, m] = [target.extents[0], target.extents[1]];
    let follows =
        |it: &Region<H>| m == 1 || it.strides[1].checked_mul(m as isize) == Some(it.strides[0]);
    if batch == 1 || right.strides[0] != 0 || !follows(target) || !follows(left) {
        return [*target, *left, *right];
    }
    let one = |it: &Region<H>, rows, step| Region {
        extents: Extents::from_fn(3, |axis| [1, rows, it.extents[2]][axis]),
        strides: padded([0, step, it.strides[2]]),
        ..*it
    };
    let tall = |it: &Region<H>| one(it, batch * m, it.strides[usize::from(m > 1)]);
    [tall(target), tall(left), one(right, right.extents[1], right.strides[1])]
}

/// The transpose of each matrix of `region` in cuBLAS's terms, if it can read that in place.
fn describe<H>(region: &Region<H>) -> Option<Matrix> {
    let size = region.dtype.size() as isize;
    // The stride of an axis of one step is free, so it is given what cuBLAS wants.
    let stride = |axis: usize, least: usize| match region.extents[axis] {
        1 => Some(least as isize),
        _ => (region.strides[axis] % size == 0).then_some(region.strides[axis] / size),
    };
    let batch_stride = stride(0, 0).filter(|&stride| stride >= 0)? as i64;
    [(false, 2, 1), (true, 1, 2)].into_iter().find_map(|(transposed, inner, outer)| {
        let length = region.extents[inner];
        let leading = stride(outer, length).filter(|&leading| leading >= length as isize)?;
        let (address, leading) = (region.address, leading.try_into().ok()?);
        (stride(inner, 1)? == 1).then_some(Matrix { address, transposed, leading, batch_stride })
    })
}

/// `region` itself if cuBLAS can use it, or else packed scratch memory of its shape.
fn usable(
    op: &'static str,
    queue: Queue<'_>,
    region: &Region<Handle>,
) -> Result<(Region<Handle>, Option<Allocation>)> {
    if describe(region).is_some() {
        return Ok((*region, None));
    }
    let mut packed = Region { strides: [0; MAX_RANK], ..*region };
    if region.strides[0] == 0 {
        packed.extents[0] = 1;
    }
    let mut bytes = region.dtype.size();
    for axis in (0..3).rev() {
        packed.strides[axis] = bytes as isize;
        bytes = bytes.saturating_mul(packed.extents[axis]);
    }
    let scratch = queue.scratch(op, bytes)?;
    (packed.address, packed.handle) = (scratch.address().as_ptr(), scratch.handle());
    Ok((packed, Some(scratch)))
}

/// Returns `false`, with nothing written, if cuBLAS cannot do the product.
///
/// # Safety
///
/// As for [`matmul`]. The elements are floats, and each extent fits in a C `int`.
unsafe fn by_cublas(
    op: &'static str,
    target: &Region<Handle>,
    left: &Region<Handle>,
    right: &Region<Handle>,
) -> Result<bool> {
    let cublas = Cublas::get(op)?;
    // SAFETY: the target is alive, and the queue stays in this call.
    let queue = unsafe { Queue::pick(op, &[Use::write(target.handle)]) }?;
    let (a, b) = (usable(op, queue, left)?, usable(op, queue, right)?);
    for ((packed, _), source) in [(&a, left), (&b, right)].into_iter().filter(|it| it.0.1.is_some())
    {
        // SAFETY: the scratch memory has the source's shape, less a batch axis that it repeats.
        unsafe { copy(op, packed, &Region { extents: packed.extents, ..*source }) }?;
    }
    let multiplier = Multiplier { op, cublas, queue };
    // SAFETY: the operands have the values of the caller's, and a packed result the target's shape.
    unsafe {
        if let Some(piece) = piece(target.dtype, left.extents[2]) {
            return multiplier.in_pieces(target, [&a.0, &b.0], piece);
        }
        let (c, unpack) = usable(op, queue, target)?;
        let done = multiplier.at_once(&c, [&a.0, &b.0], false)?;
        if done && unpack.is_some() {
            copy(op, target, &c)?;
        }
        Ok(done)
    }
}

/// Queues products in cuBLAS. Each gives `false` if it cannot do them.
struct Multiplier<'a> {
    op: &'static str,
    cublas: &'static Cublas,
    queue: Queue<'a>,
}

impl Multiplier<'_> {
    /// Writes `a b` to `c` in one call, or adds it.
    ///
    /// # Safety
    ///
    /// As for [`by_cublas`], but `c` may hold the accumulator's type, and an operand may be a batch
    /// of one. To be added to, `c` is initialised.
    unsafe fn at_once(
        &self,
        c: &Region<Handle>,
        [a, b]: [&Region<Handle>; 2],
        adds: bool,
    ) -> Result<bool> {
        let Self { op, cublas, queue } = *self;
        let [Some(left), Some(right), Some(to)] = [a, b, c].map(describe) else { return Ok(false) };
        // cuBLAS is column-major, so it computes a row-major `a b` as `bᵀ aᵀ`.
        let [batch, m, n, k] =
            [c.extents[0], c.extents[1], c.extents[2], a.extents[2]].map(|it| it as c_int);
        let turned = |matrix: Matrix| Matrix { transposed: !matrix.transposed, ..matrix };
        let (extents, matrices) = match to.transposed {
            false => ([batch, n, m, k], [right, left, to]),
            true => ([batch, m, n, k], [turned(left), turned(right), turned(to)]),
        };
        let product = Product { dtypes: [a.dtype, c.dtype], adds, extents, matrices };
        let workspace = Workspace::new(op, queue, &product)?;
        let room = workspace.memory.handle();
        let uses =
            [Use::write(c.handle), Use::write(room), Use::read(a.handle), Use::read(b.handle)];
        // SAFETY: the matrices describe the three regions.
        unsafe {
            queue.submit(op, &uses, |stream| {
                cublas.multiply(op, queue.gpu, stream, &product, &workspace)
            })
        }
    }

    /// Adds the pieces of a long product to a few partial results, and those up in `f64`.
    ///
    /// # Safety
    ///
    /// As for [`by_cublas`], but an operand may be a batch of one. The product has a whole piece.
    unsafe fn in_pieces(
        &self,
        target: &Region<Handle>,
        operands: [&Region<Handle>; 2],
        piece: usize,
    ) -> Result<bool> {
        let dtype = target.dtype.scalar().expect("it is a float").accumulator;
        let cut = Cut::new(target, dtype, operands[0].extents[2], piece);
        let [batch, m, n] = [0, 1, 2].map(|axis| target.extents[axis]);
        let extents = Extents::from_fn(4, |axis| [batch, m, n, cut.slots][axis]);
        let memory =
            spare_memory(self.op, self.queue, packed_size(self.op, extents, dtype.size())?)?;
        let (address, handle) = (memory.address().as_ptr(), memory.handle());
        let strides = padded([m * n, n, 1, batch * m * n].map(|it| (it * dtype.size()) as isize));
        let partial = Region { address, dtype, extents, strides, handle };
        for step in cut.steps() {
            let [c, a, b] = cut.regions(&step, &partial, operands);
            // SAFETY: these are parts of the operands, and of the partial results. The first round
            // writes each of those, and only later ones add.
            if !unsafe { self.at_once(&c, [&a, &b], step.piece >= cut.slots) }? {
                return Ok(false);
            }
        }
        let mut call = Call::new();
        call.region(&partial, strides);
        call.reduce(SUM);
        let to = (target.address, target.strides, target.handle);
        // SAFETY: the partial results are written, and the target's strides are zero along the slots.
        unsafe { call.run_as(self.op, &extents, Type::Scalar(target.dtype), to) }
    }
}

/// How a long product is shared among calls. Piece `i` goes to partial result `i % slots`.
struct Cut {
    batch: usize,
    k: usize,
    piece: usize,
    slots: usize,
    /// Whether a call takes several pieces of one product, and not one piece of each.
    along_pieces: bool,
}

/// One call: `count` products from this index of the batch and this piece on.
struct Step {
    index: usize,
    piece: usize,
    count: usize,
    along_pieces: bool,
}

impl Cut {
    fn new<H>(target: &Region<H>, accumulator: DType, k: usize, piece: usize) -> Self {
        let (batch, pieces) = (target.extents[0], k / piece);
        let least = pieces.div_ceil(ROUNDS);
        let most = (SIDE_BY_SIDE / accumulator.size() / target.count()).clamp(least, pieces);
        let along_pieces = most > batch;
        Self { batch, k, piece, slots: if along_pieces { most } else { least }, along_pieces }
    }

    fn steps(&self) -> impl Iterator<Item = Step> {
        let Self { batch, slots, along_pieces, .. } = *self;
        let pieces = self.k / self.piece;
        let of_each = move |piece| Step { index: 0, piece, count: batch, along_pieces: false };
        let (calls, stride) = if along_pieces { (batch, slots) } else { (1, 1) };
        let whole = (0..pieces).step_by(stride).flat_map(move |piece| {
            (0..calls).map(move |index| match along_pieces {
                true => Step { index, piece, count: slots.min(pieces - piece), along_pieces },
                false => of_each(piece),
            })
        });
        whole.chain((!self.k.is_multiple_of(self.piece)).then(|| of_each(pieces)))
    }

    /// The step's part of the partial results `[batch, m, n, slots]`, and of the two operands.
    fn regions<H: Copy>(
        &self,
        step: &Step,
        partial: &Region<H>,
        [a, b]: [&Region<H>; 2],
    ) -> [Region<H>; 3] {
        let (m, n) = (partial.extents[1], partial.extents[2]);
        let k = self.piece.min(self.k - step.piece * self.piece);
        let part = |region: &Region<H>, matrix: [usize; 2], piece: usize, per_piece: isize| {
            let per_index = if region.extents[0] == 1 { 0 } else { region.strides[0] };
            let offset = step.index as isize * per_index + piece as isize * per_piece;
            let next = if step.along_pieces { per_piece } else { per_index };
            Region {
                address: region.address.wrapping_offset(offset),
                extents: Extents::from_fn(3, |axis| [step.count, matrix[0], matrix[1]][axis]),
                strides: padded([next, region.strides[1], region.strides[2]]),
                ..*region
            }
        };
        [
            part(partial, [m, n], step.piece % self.slots, partial.strides[3]),
            part(a, [m, k], step.piece, self.piece as isize * a.strides[2]),
            part(b, [k, n], step.piece, self.piece as isize * b.strides[1]),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(extents: [usize; 3], strides: [isize; 3]) -> Region<()> {
        let (extents, strides) = (Extents::new(&extents).unwrap(), padded(strides));
        Region { address: std::ptr::null_mut(), dtype: DType::F32, extents, strides, handle: () }
    }

    /// Whether it is transposed, the leading dimension and the batch stride.
    fn described(extents: [usize; 3], strides: [isize; 3]) -> Option<(bool, c_int, i64)> {
        describe(&floats(extents, strides)).map(|it| (it.transposed, it.leading, it.batch_stride))
    }

    #[test]
    fn even_rows_that_share_a_matrix_are_one_product() {
        let left_of = |m: usize, left_step, right_step| {
            let target = floats([8, m, 5], [20 * m as isize, 20, 4]);
            let left = floats([8, m, 3], [left_step, 12, 4]);
            let [_, left, _] = stacked([&target, &left, &floats([8, 3, 5], [right_step, 20, 4])]);
            (left.extents[0], left.extents[1], left.strides[1])
        };
        assert_eq!(left_of(2, 24, 0), (1, 16, 12));
        assert_eq!(left_of(1, 512, 0), (1, 8, 512));
        assert_eq!(left_of(2, 512, 0), (8, 2, 12));
        assert_eq!(left_of(2, 24, 60), (8, 2, 12));
    }

    #[test]
    fn transposed_pitched_and_shared_operands_need_no_copy() {
        assert_eq!(described([2, 3, 5], [60, 20, 4]), Some((false, 5, 15)));
        assert_eq!(described([2, 3, 5], [60, 4, 12]), Some((true, 3, 15)));
        assert_eq!(described([2, 3, 5], [0, 512, 4]), Some((false, 128, 0)));
        assert_eq!(described([1, 1, 5], [7, 7, 40]), Some((true, 10, 0)));
    }

    #[test]
    fn flipped_stepped_and_stretched_operands_do() {
        assert_eq!(described([1, 3, 5], [0, -20, 4]), None);
        assert_eq!(described([1, 3, 5], [0, 40, 8]), None);
        assert_eq!(described([1, 3, 5], [0, 0, 4]), None);
        assert_eq!(described([2, 3, 5], [-60, 20, 4]), None);
    }

    /// Runs each step as cuBLAS would, on the host.
    #[test]
    fn the_steps_of_a_long_product_add_each_term_once() {
        fn region(values: &mut [i64], extents: &[usize], steps: [usize; 4]) -> Region<()> {
            let (address, strides) =
                (values.as_mut_ptr().cast(), padded(steps.map(|it| 8 * it as isize)));
            Region {
                address,
                dtype: DType::I64,
                extents: Extents::new(extents).unwrap(),
                strides,
                handle: (),
            }
        }
        let at = |it: &Region<()>, index: [usize; 3]| {
            let offset = index.iter().zip(it.strides).map(|(&at, stride)| at as isize * stride);
            it.address.wrapping_offset(offset.sum()).cast::<i64>()
        };
        let (m, n, mut random) = (2, 3, fastrand::Rng::with_seed(1));
        for (batch, k, slots, along_pieces) in
            [(1, 40, 10, true), (2, 43, 3, true), (3, 9, 1, false), (3, 30, 2, false)]
        {
            let mut values = |len| (0..len).map(|_| random.i64(-99..99)).collect::<Vec<_>>();
            let (mut a, mut b, mut c) =
                (values(batch * m * k), values(k * n), values(slots * batch * m * n));
            let operands = [
                &region(&mut a, &[batch, m, k], [m * k, k, 1, 0]),
                &region(&mut b, &[1, k, n], [k * n, n, 1, 0]),
            ];
            let partial = region(&mut c, &[batch, m, n, slots], [m * n, n, 1, batch * m * n]);
            let cut = Cut { batch, k, piece: 4, slots, along_pieces };
            for step in cut.steps() {
                let [c, a, b] = cut.regions(&step, &partial, operands);
                for [i, y, x] in tenspan::Shape::indices((step.count, m, n)) {
                    // SAFETY: the parts lie in the three vectors.
                    unsafe {
                        let terms =
                            (0..a.extents[2]).map(|z| *at(&a, [i, y, z]) * *at(&b, [i, z, x]));
                        let to = at(&c, [i, y, x]);
                        *to = terms.sum::<i64>() + if step.piece >= slots { *to } else { 0 };
                    }
                }
            }
            for (place, [i, y, x]) in tenspan::Shape::indices((batch, m, n)).enumerate() {
                let expected: i64 = (0..k).map(|z| a[(i * m + y) * k + z] * b[z * n + x]).sum();
                assert_eq!(c[place..].iter().step_by(batch * m * n).sum::<i64>(), expected);
            }
        }
    }

    #[test]
    fn more_products_than_can_be_counted_are_an_error() {
        let region = |extents: [usize; 3], strides: [isize; 3]| Region {
            address: std::ptr::null_mut(),
            dtype: DType::U8,
            extents: Extents::new(&extents).unwrap(),
            strides: padded(strides),
            handle: Handle::UNTRACKED,
        };
        let (left, right) = (region([1, 32, 1 << 54], [0; 3]), region([1, 1 << 54, 32], [0; 3]));
        // SAFETY: no region names a GPU, so nothing is launched.
        let result = unsafe { matmul("matmul", &region([1, 32, 32], [0, 32, 1]), &left, &right) };
        assert!(matches!(result, Err(tenspan::Error::Overflow { .. })), "{result:?}");
    }
}
