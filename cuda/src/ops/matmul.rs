//! Matrix products: floats through cuBLAS, and the rest as a fused sum of products.

use std::ffi::c_int;

use tenspan::backend::{Class, Function, Region, SUM, packed_size};
use tenspan::{DType, Extents, MAX_RANK, Result};

use super::call::Call;
use super::cublas::{Cublas, Matrix, Product, Workspace};
use super::elementwise::copy;
use super::formula::Type;
use super::plan::padded;
use crate::storage::{Allocation, Handle, Queue, Use};

/// # Safety
///
/// As for [`Space::matmul`](tenspan::Space::matmul).
pub(super) unsafe fn matmul(
    op: &'static str,
    target: &Region<Handle>,
    left: &Region<Handle>,
    right: &Region<Handle>,
) -> Result<()> {
    let extents = [target.extents[0], target.extents[1], target.extents[2], left.extents[2]];
    let float = target.dtype.scalar().is_some_and(|scalar| scalar.cublas.is_some());
    let narrow = extents.iter().all(|&extent| c_int::try_from(extent).is_ok());
    // SAFETY: the caller's promise.
    if float && narrow && unsafe { by_cublas(op, target, left, right) }? {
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
    let (c, unpack) = usable(op, queue, target)?;
    let (a, b) = (usable(op, queue, left)?, usable(op, queue, right)?);
    for ((packed, _), source) in [(&a, left), (&b, right)].into_iter().filter(|it| it.0.1.is_some())
    {
        // SAFETY: the scratch memory has the source's shape, less a batch axis that it repeats.
        unsafe { copy(op, packed, &Region { extents: packed.extents, ..*source }) }?;
    }
    let reads = [Use::read(a.0.handle), Use::read(b.0.handle)];
    let [Some(a), Some(b), Some(to)] = [&a.0, &b.0, &c].map(describe) else { return Ok(false) };

    // cuBLAS is column-major, so it computes a row-major `a b` as `bᵀ aᵀ`.
    let [batch, m, n, k] =
        [c.extents[0], c.extents[1], c.extents[2], left.extents[2]].map(|it| it as c_int);
    let turned = |matrix: Matrix| Matrix { transposed: !matrix.transposed, ..matrix };
    let (extents, matrices) = match to.transposed {
        false => ([batch, n, m, k], [b, a, to]),
        true => ([batch, m, n, k], [turned(a), turned(b), turned(to)]),
    };
    let product = Product { dtype: target.dtype, extents, matrices };
    let workspace = Workspace::new(op, queue, &product)?;
    let uses = [Use::write(c.handle), Use::write(workspace.memory.handle()), reads[0], reads[1]];
    // SAFETY: the matrices describe the three regions, and a packed result has the target's shape.
    unsafe {
        let done = queue.submit(op, &uses, |stream| {
            cublas.multiply(op, queue.gpu, stream, &product, &workspace)
        })?;
        if done && unpack.is_some() {
            copy(op, target, &c)?;
        }
        Ok(done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it is transposed, the leading dimension and the batch stride.
    fn described(extents: [usize; 3], strides: [isize; 3]) -> Option<(bool, c_int, i64)> {
        let (extents, strides) = (Extents::new(&extents).unwrap(), padded(strides));
        let region = Region {
            address: std::ptr::null_mut(),
            dtype: DType::F32,
            extents,
            strides,
            handle: (),
        };
        describe(&region).map(|it| (it.transposed, it.leading, it.batch_stride))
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
