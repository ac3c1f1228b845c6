//! Where the result of an operation goes, so that a call and its `_into` twin share their code.

use core::marker::PhantomData;

use super::packing::Packing;
use super::stored::Stored;
use crate::layout::Region;
use crate::program::{Source, Target, Unwritten};
use crate::{Element, Error, Extents, IntoViewMut, Memory, Result, Shape, Space, Tensor};

/// Writes a result to the elements that it is given.
pub type Writer<'w, H> = &'w mut dyn FnMut(&Region<H>) -> Result<()>;

/// What an operation is about to write.
#[derive(Clone, Copy)]
pub struct Outcome<'a, H> {
    pub op: &'static str,
    pub extents: Extents,
    /// The layout in which it can write.
    pub packing: Packing,
    /// An operand, beside which new memory is made.
    pub like: Option<Source<'a, H>>,
}

pub trait Delivery<M: Space> {
    type Output;

    /// The existing tensor, if there is one.
    fn like(&self) -> Option<Source<'_, M::Handle>>;

    /// Calls `write` with elements that have the outcome's extents and packing, are borrowed for
    /// writing, and overlap no operand.
    ///
    /// # Safety
    ///
    /// If `write` succeeds, it has written all of them.
    unsafe fn deliver(
        self,
        outcome: Outcome<'_, M::Handle>,
        write: Writer<'_, M::Handle>,
    ) -> Result<Self::Output>;
}

/// Has `write` fill `target`, through scratch memory if it lacks the packing. With `keeps`, `write`
/// finds the target's old values.
///
/// # Safety
///
/// `target` is borrowed for writing. With `keeps` it is initialised, and else `write` writes all.
#[inline(never)]
pub unsafe fn through_packed<M: Space>(
    op: &'static str,
    target: &Region<M::Handle>,
    (packing, keeps): (Packing, bool),
    write: Writer<'_, M::Handle>,
) -> Result<()> {
    if packing.describes(target) {
        return write(target);
    }
    // SAFETY: the target is alive, and is read only with `keeps`. The scratch is written first.
    unsafe {
        let old = Source::new(*target);
        let packed = Stored::<M>::unwritten(op, Some(old), target.dtype, target.extents, packing)?;
        if keeps {
            M::copy(op, &mut Target::new(packed.region), old)?;
        }
        write(&packed.region)?;
        M::copy(op, &mut Target::new(*target), packed.source())
    }
}

/// A new row-major tensor of `T` with the shape `S`.
pub struct New<T, S>(PhantomData<(T, S)>);

impl<T, S> New<T, S> {
    pub const TENSOR: Self = Self(PhantomData);
}

impl<T: Element, S: Shape, M: Space> Delivery<M> for New<T, S> {
    type Output = Tensor<T, S, M>;

    fn like(&self) -> Option<Source<'_, M::Handle>> {
        None
    }

    unsafe fn deliver(
        self,
        Outcome { op, extents, packing, like }: Outcome<'_, M::Handle>,
        write: Writer<'_, M::Handle>,
    ) -> Result<Tensor<T, S, M>> {
        // SAFETY: the target is the new tensor, all of which the caller's `write` writes.
        Unwritten::tensor(op, like, &extents, |target| unsafe {
            through_packed::<M>(op, &target, (packing, false), write).map(|()| target.written())
        })
    }
}

/// A mutable view. It is initialised, unless only an operation that writes all of it gets it.
pub struct Existing<'o, M: Memory>(pub Target<'o, M::Handle>);

impl<'o, M: Memory> Existing<'o, M> {
    #[inline]
    pub fn new(out: impl IntoViewMut<'o, Memory = M>) -> Self {
        Self(Target::of(out.into_view_mut()))
    }
}

impl<M: Space> Delivery<M> for Existing<'_, M> {
    type Output = ();

    fn like(&self) -> Option<Source<'_, M::Handle>> {
        // SAFETY: the elements are initialised, and nothing writes them while `self` is borrowed.
        Some(unsafe { Source::new(*self.0) })
    }

    unsafe fn deliver(
        self,
        Outcome { op, extents, packing, .. }: Outcome<'_, M::Handle>,
        write: Writer<'_, M::Handle>,
    ) -> Result<()> {
        let (left, right) = (extents, self.0.extents);
        if left != right {
            return Err(Error::ShapeMismatch { op, left: left.into(), right: right.into() });
        }
        // SAFETY: a mutable view overlaps no operand, and the caller's `write` writes all of it.
        unsafe { through_packed::<M>(op, &self.0, (packing, false), write) }
    }
}

/// The count that `write` puts into an `i64` of rank 0 beside `like`. On a GPU it waits.
///
/// # Safety
///
/// If `write` succeeds, it has written a count.
pub unsafe fn counted<M: Space>(
    op: &'static str,
    like: Source<'_, M::Handle>,
    write: Writer<'_, M::Handle>,
) -> Result<usize> {
    let count = Unwritten::value::<i64, M>(op, Some(like), |count| {
        // SAFETY: the caller's promise.
        write(&count).map(|()| unsafe { count.written() })
    });
    count.map(|count| count as usize)
}

/// Sets every element of a region of `T` to `value`.
///
/// # Safety
///
/// The region is borrowed for writing.
pub unsafe fn fill<T: Element, M: Space>(
    op: &'static str,
    target: &Region<M::Handle>,
    value: T,
) -> Result<()> {
    let value = super::node::Constant::<T, M>::new(value, crate::program::Serial::NONE);
    // SAFETY: the caller's promise.
    let target = unsafe { Target::new(*target) };
    super::run::write::<_, super::run::Unknown>(op, target, &value, 0).map(drop)
}
