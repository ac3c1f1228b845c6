//! Expressions and copies: the operations with one result for each index.

use tenspan::backend::{ByteStrides, Region};
use tenspan::{Extents, Result};

use super::call::Call;
use super::formula::Type;
use crate::storage::Handle;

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
    /// There is no answer if the words need a ninth axis.
    #[inline]
    fn new(target: &Region<Handle>, source: &Region<Handle>) -> Option<Self> {
        let (mut rank, mut bytes) = (target.extents.len(), target.dtype.size());
        let (mut to, mut from) = (target.strides, source.strides);
        while rank > 0 && [to[rank - 1], from[rank - 1]] == [bytes as isize; 2] {
            rank -= 1;
            bytes *= target.extents[rank];
            (to[rank], from[rank]) = (0, 0);
        }
        let places = target.address.addr() | source.address.addr() | bytes | 8;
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
    let Some(words) = Words::new(target, source) else {
        // SAFETY: the caller's promise.
        return unsafe { assign(op, target, &|call| _ = call.region(source, source.strides)) };
    };
    let mut call = Call::new();
    call.input(words.ty, (source.address, words.source, source.handle));
    // SAFETY: the words of the source are its elements, and the caller vouches for the rest.
    unsafe { words.run(op, &mut call, target) }
}
