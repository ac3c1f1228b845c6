//! Expressions, copies and gathers: the operations with one result for each index.

use tenspan::backend::{ByteStrides, Function, MINIMUM_OF_U64, Region};
use tenspan::{DType, Error, Extents, Integer, MAX_RANK, Result};

use super::call::Call;
use super::formula::{Step, Type};
use crate::storage::{Handle, Queue, Use};

/// The most bytes of an array or a struct that one launch moves, so that they fit in registers.
const WINDOW: usize = 64;

/// Writes the values of the formula that `lower` adds to a call.
///
/// # Safety
///
/// As for [`Call::run`], over the target's extents, which may be zero.
pub(super) unsafe fn assign(
    op: &'static str,
    target: &Region<Handle>,
    lower: &dyn Fn(&mut Call),
) -> Result<()> {
    let size = if target.count() == 0 { 0 } else { target.dtype.size() };
    (0..size).step_by(WINDOW).try_for_each(|start| {
        let mut call = Call::windowed(start..size.min(start + WINDOW));
        lower(&mut call);
        // SAFETY: the caller's promise.
        unsafe { call.run(op, &target.extents, target) }.map(drop)
    })
}

/// Two regions of one shape, with their common inner bytes cut into the widest words that fit.
struct Words {
    ty: Type,
    extents: Extents,
    target: ByteStrides,
    source: ByteStrides,
}

impl Words {
    /// The first `kept` axes stay as they are. There is no answer if the words need a ninth axis.
    #[inline]
    fn new(
        target: &Region<Handle>,
        source: &Region<Handle>,
        kept: usize,
        widest: usize,
    ) -> Option<Self> {
        let (mut rank, mut bytes) = (target.extents.len(), target.dtype.size());
        let (mut to, mut from) = (target.strides, source.strides);
        while rank > kept && [to[rank - 1], from[rank - 1]] == [bytes as isize; 2] {
            rank -= 1;
            bytes *= target.extents[rank];
            (to[rank], from[rank]) = (0, 0);
        }
        let places = target.address.addr() | source.address.addr() | bytes | widest;
        let all = to.iter().chain(&from).fold(places, |all, &stride| all | stride as usize);
        let size = 1 << all.trailing_zeros();
        let extra = usize::from(bytes > size);
        if extra == 1 {
            (*to.get_mut(rank)?, from[rank]) = (size as isize, size as isize);
        }
        let extent = |axis| if axis < rank { target.extents[axis] } else { bytes / size };
        let extents = Extents::from_fn(rank + extra, extent);
        Some(Self { ty: Type::word(size), extents, target: to, source: from })
    }

    /// # Safety
    ///
    /// As for [`Call::run`], and these are the words of `target`.
    #[inline]
    unsafe fn run(&self, op: &'static str, call: &mut Call, target: &Region<Handle>) -> Result<()> {
        // SAFETY: the words cover exactly the target's elements.
        unsafe {
            call.run_as(op, &self.extents, self.ty, (target.address, self.target, target.handle))
                .map(drop)
        }
    }
}

/// # Safety
///
/// The regions have the same element type and extents, are borrowed as they are used, and overlap
/// only at the same index.
pub(super) unsafe fn copy(
    op: &'static str,
    target: &Region<Handle>,
    source: &Region<Handle>,
) -> Result<()> {
    if target.count() == 0 || target.dtype.size() == 0 {
        return Ok(());
    }
    let Some(words) = Words::new(target, source, 0, 8) else {
        // SAFETY: the caller's promise.
        return unsafe { assign(op, target, &|call| _ = call.region(source, source.strides)) };
    };
    let mut call = Call::new();
    call.input(words.ty, (source.address, words.source, source.handle));
    // SAFETY: the words of the source are its elements, and the caller vouches for the rest.
    unsafe { words.run(op, &mut call, target) }
}

/// # Safety
///
/// As for [`Space::gather`](tenspan::Space::gather).
pub(super) unsafe fn gather<I: Integer>(
    op: &'static str,
    target: &Region<Handle>,
    source: &Region<Handle>,
    indices: &Region<Handle>,
) -> Result<()> {
    // SAFETY: the indices are borrowed.
    if let Some(at) = unsafe { first_outside(op, indices, source.extents[0]) }? {
        let address = indices.address.wrapping_offset(at as isize * indices.strides[0]);
        let mut index = [I::zero()];
        // SAFETY: this is one of the indices.
        unsafe { super::download(op, &mut index, address, indices.handle) }?;
        let index = index[0].to_i128().unwrap_or(i128::MAX);
        return Err(Error::Index { op, index, axis: 0, shape: source.extents.into() });
    }
    // SAFETY: each index names a row of the source.
    unsafe { gather_rows(op, target, source, indices) }
}

/// The place of the first index that is not below `rows`. It waits for the GPU.
///
/// # Safety
///
/// `indices` is `[n]` of integers, and is borrowed.
unsafe fn first_outside(
    op: &'static str,
    indices: &Region<Handle>,
    rows: usize,
) -> Result<Option<u64>> {
    if indices.count() == 0 {
        return Ok(None);
    }
    let mut call = Call::new();
    // A negative index becomes one of 2^63 or more.
    let index = call.region(indices, indices.strides);
    let compared = [call.cast(index, DType::U64), call.scalar(rows as u64)];
    let is_outside = call.formula().apply(Function::GreaterEqual, &compared);
    let place = call.counter(std::ptr::null(), std::array::from_fn(|axis| isize::from(axis == 0)));
    let none = call.scalar(u64::MAX);
    call.formula().push(Step::Select, Type::U64, &[is_outside, place, none]);
    call.reduce(MINIMUM_OF_U64);
    let mut first = [0u64];
    // SAFETY: the indices are alive, and the result is one `u64` in new memory, which the reduction
    // writes before the download reads it.
    unsafe {
        let result =
            Queue::pick(op, &[Use::read(indices.handle)])?.scratch(op, size_of::<u64>())?;
        let (address, handle) = (result.address().as_ptr(), result.handle());
        call.run_as(op, &indices.extents, Type::U64, (address, [0; MAX_RANK], handle))?;
        super::download(op, &mut first, address, handle)?;
    }
    Ok((first[0] != u64::MAX).then_some(first[0]))
}

/// A gather is the expression `*(address in row 0 + index * stride of the rows)`.
///
/// # Safety
///
/// As for [`gather`], and each index names a row of the source.
unsafe fn gather_rows(
    op: &'static str,
    target: &Region<Handle>,
    source: &Region<Handle>,
    indices: &Region<Handle>,
) -> Result<()> {
    let lower = |call: &mut Call, (ty, skipped): (Type, usize), mut strides: ByteStrides| {
        strides[0] = 0;
        let first = call.counter(source.address.wrapping_add(skipped), strides);
        call.reads(source.handle);
        let index = call.region(indices, indices.strides);
        let factors = [call.cast(index, DType::U64), call.scalar(source.strides[0] as u64)];
        let offset = call.formula().apply(Function::Mul, &factors);
        let address = call.formula().apply(Function::Add, &[first, offset]);
        call.formula().push(Step::Load, ty, &[address]);
    };
    let filled = target.count() != 0 && target.dtype.size() != 0;
    // SAFETY: the formula loads, for each element of the target, that element of an indexed row.
    unsafe {
        let Some(words) = filled.then(|| Words::new(target, source, 1, 16)).flatten() else {
            return assign(op, target, &|call| {
                lower(call, call.part(source.dtype), source.strides)
            });
        };
        let mut call = Call::new();
        lower(&mut call, (words.ty, 0), words.source);
        words.run(op, &mut call, target)
    }
}
