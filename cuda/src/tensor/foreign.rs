//! Memory that other code allocated.

use std::marker::PhantomData;
use std::ptr::NonNull;

use tenspan::backend::Region;
use tenspan::shape::MinRank;
use tenspan::{
    Element, Error, Layout, MemoryKind, Pitched, Result, RowMajor, Shape, Strided, Tensor, ViewMut,
};

use super::with_handle;
use crate::alloc::place;
use crate::driver::memory::Provenance;
use crate::error::{CudaError, During};
use crate::storage::{Allocation, Capture, Device, Gpu, GpuMemory, Handle, Queue};
use crate::stream::Access;
use crate::transfer::{self, Side};

/// A description of memory that other code allocated, from which a tensor is made.
///
/// The driver is asked what the pointer is. Memory of another kind or GPU, a shape that leaves the
/// allocation, a misaligned element and rows that overlap are errors. An empty shape takes any
/// pointer.
///
/// ```no_run
/// use tenspan_cuda::Foreign;
/// use tenspan_cuda::prelude::*;
///
/// # let (frame, release) = (std::ptr::null_mut::<u8>(), || ());
/// let gpu = Gpu::open(0)?;
/// // SAFETY: the decoder has finished this frame, and leaves it alone until `release` runs.
/// let luma = unsafe { Foreign::pitched(frame, extents![1080, 1920], 2048).adopt(&gpu, release) }?;
/// # Ok::<(), tenspan::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Foreign<T, S, M = Device, L = RowMajor> {
    region: Side,
    types: PhantomData<(T, S, M, L)>,
}

fn packed<T: Element>(first: *mut T, shape: impl Shape) -> Side {
    let (address, handle) = (first.cast(), Handle::UNTRACKED);
    let (dtype, extents, strides) = (T::DTYPE, shape.extents(), Default::default());
    transfer::packed(&Region { address, dtype, extents, strides, handle }, address, handle)
}

impl<T: Element, S: Shape> Foreign<T, S> {
    /// Row-major device memory that starts at `first`.
    pub fn new(first: *mut T, shape: S) -> Self {
        Self { region: packed(first, shape), types: PhantomData }
    }
}

impl<T: Element, S: Shape + MinRank<2>> Foreign<T, S, Device, Pitched> {
    /// Rows of device memory that start `pitch` bytes apart.
    pub fn pitched(first: *mut T, shape: S, pitch: usize) -> Self {
        let mut region = packed(first, shape);
        region.strides[0] = pitch.min(isize::MAX as usize) as isize;
        Self { region, types: PhantomData }
    }
}

impl<T: Element, S: Shape> Foreign<T, S, Device, Strided> {
    /// Device memory with any strides, counted in bytes. `first` is the element whose indices are
    /// all zero.
    pub fn with_byte_strides(first: *mut T, shape: S, byte_strides: S::Strides) -> Self {
        let mut region = packed(first, shape);
        region.strides[..S::RANK].copy_from_slice(byte_strides.as_ref());
        Self { region, types: PhantomData }
    }
}

impl<T: Element, S: Shape, M: GpuMemory, L: Layout> Foreign<T, S, M, L> {
    /// Says that the memory is pinned or mapped.
    pub fn in_memory<To: GpuMemory>(self) -> Foreign<T, S, To, L> {
        Foreign { region: self.region, types: PhantomData }
    }

    /// Makes a tensor that runs `deleter` when it is dropped, after waiting for its queued work.
    ///
    /// Pass `|| ()` for memory that is never to be freed, and `move || drop(owner)` to keep an owner
    /// alive. The deleter may run on any thread, and also runs if this call fails.
    ///
    /// # Safety
    ///
    /// Until `deleter` runs, the elements are valid and initialised, and no other code uses them.
    /// Earlier work on them has finished, or is ordered before the end of the stream of `gpu` (in
    /// a scope, of that stream).
    pub unsafe fn adopt(
        self,
        gpu: &Gpu,
        deleter: impl FnOnce() + Send + 'static,
    ) -> Result<Tensor<T, S, M, L>> {
        let owner = Box::new(Deleter(Some(deleter)));
        // SAFETY: the caller's promise. The constructors gave the region this shape and layout.
        unsafe {
            let (region, buffer) = import("adopt", gpu, M::KIND, &self.region, true, owner)?;
            Ok(Tensor::from_parts(region, buffer))
        }
    }

    /// Calls `work` with a view, and waits for what it queued before returning or unwinding.
    ///
    /// # Safety
    ///
    /// As for [`adopt`](Self::adopt), until this call ends. No graph that uses the view is
    /// launched after that.
    pub unsafe fn with_view<R>(
        self,
        gpu: &Gpu,
        work: impl FnOnce(ViewMut<'_, T, S, L, M>) -> R,
    ) -> Result<R> {
        let op = "with_view";
        Capture::forbid(op)?;
        // SAFETY: as in `adopt`. On unwinding, it is the tensor's drop that waits.
        let mut tensor = unsafe {
            let (region, buffer) = import(op, gpu, M::KIND, &self.region, true, Box::new(()))?;
            Tensor::<T, S, M, L>::from_parts(region, buffer)
        };
        let result = work(tensor.view_mut());
        tensor.buffer().record().map_or(Ok(()), |record| record.wait(op, Access::Write))?;
        Ok(result)
    }
}

/// Calls a function on drop.
pub(super) struct Deleter<F: FnOnce()>(pub Option<F>);

impl<F: FnOnce()> Drop for Deleter<F> {
    fn drop(&mut self) {
        if let Some(deleter) = self.0.take() {
            deleter();
        }
    }
}

/// Checks a region of other code and starts to track it, on the stream of `gpu` or of the scope.
/// `owner` is dropped after the allocation's work, or at once on failure.
///
/// # Safety
///
/// The elements are valid while `owner` lives, and earlier work on them is ordered before the
/// present end of that stream.
pub(crate) unsafe fn import<H>(
    op: &'static str,
    gpu: &Gpu,
    kind: MemoryKind,
    region: &Region<H>,
    writable: bool,
    owner: Box<dyn Send>,
) -> Result<(Side, Allocation)> {
    let mut region = with_handle(region, Handle::UNTRACKED);
    if region.extents.contains(&0) {
        region.address = std::ptr::without_provenance_mut(region.dtype.align());
    }
    let span = region.check_view(op, writable)?;
    let null = || Error::Null { op, shape: region.extents.into() };
    let address = NonNull::new(region.address).ok_or_else(null)?;
    if !span.is_empty() {
        let at = |offset| address.addr().get().saturating_add_signed(offset);
        let found = Provenance::of(gpu.context(), region.address).during(op)?;
        check(
            op,
            (kind, gpu.ordinal()),
            address.addr().get(),
            at(span.start)..at(span.end),
            &found,
        )?;
    }
    // SAFETY: the kind and the GPU were checked, the rest is the caller's promise, and the queue
    // stays in this call.
    let buffer =
        unsafe { Allocation::foreign(gpu, Queue::of(gpu).stream, kind, address, span, owner) };
    Ok((with_handle(&region, buffer.handle()), buffer))
}

fn check(
    op: &'static str,
    (kind, ordinal): (MemoryKind, u32),
    address: usize,
    needed: std::ops::Range<usize>,
    found: &Provenance,
) -> Result<()> {
    let expected = place(kind, ordinal);
    let actual = match found.is_page_locked() {
        _ if found.is_pageable() => place(MemoryKind::Host, 0),
        true if kind == MemoryKind::Device => place(MemoryKind::Pinned, found.ordinal),
        true if found.device_address == address => expected,
        true => {
            let feature = "this page-locked memory at its host address";
            return Err(CudaError::Unsupported { op, ordinal, feature }.into());
        }
        false => place(MemoryKind::Device, found.ordinal),
    };
    if actual != expected {
        return Err(CudaError::WrongPlace { op, expected, actual }.into());
    }
    let allocation = found.start..found.start + found.bytes;
    if allocation.contains(&address)
        && (needed.start < allocation.start || needed.end > allocation.end)
    {
        return Err(CudaError::Outside { op, needed, allocation }.into());
    }
    Ok(())
}
