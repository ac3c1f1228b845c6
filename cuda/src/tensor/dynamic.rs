//! The same operations for tensors whose element type and rank are known only at run time.

use std::ptr::NonNull;
use std::sync::Arc;

use tenspan::backend::{Contents, Geometry, Region};
use tenspan::dynamic::{
    Access, DynShared, DynTensor, DynView, DynViewMut, Dynamic, Writable, checked,
};
use tenspan::{DType, Error, Memory, Place, Result};

use super::copy::{checked_copy, sealed, side};
use super::foreign::{Deleter, import};
use super::views::for_host;
use super::{Buffer, Transfer, with_handle};
use crate::alloc::{ALIGN, Allocator, restated};
use crate::error::CudaError;
use crate::storage::{AnyMemory, Device, Gpu, GpuMemory, Mapped, PageLocked};
use crate::stream::Access::{Read, Write};
use crate::transfer::Side;

impl<A: Access, M: AnyMemory> sealed::Sealed for Dynamic<A, M> {}

/// A copy keeps the name.
#[diagnostic::do_not_recommend]
impl<A: Access, M: AnyMemory> Transfer for Dynamic<A, M> {
    type Memory = M;
    type Packed<To: Memory> = DynTensor<To>;

    #[inline]
    fn elements(&self) -> Region<M::Handle> {
        self.region()
    }

    unsafe fn own<To: Memory>(
        &self,
        region: Region<To::Handle>,
        buffer: To::Buffer,
    ) -> DynTensor<To> {
        // SAFETY: the region is packed and initialised, and lies in the buffer.
        let copy = unsafe { DynTensor::from_parts(region, buffer) };
        match self.name() {
            Some(name) => copy.with_name(name),
            None => copy,
        }
    }
}

/// [`CopyFrom`](crate::CopyFrom), [`ViewExt`](crate::ViewExt) and
/// [`ViewMutExt`](crate::ViewMutExt) for dynamic tensors. The views keep the name.
pub trait DynExt<A: Access, M: AnyMemory>: Transfer {
    #[doc(hidden)]
    fn this(&self) -> &Dynamic<A, M>;

    /// Copies `source`, which can be in any memory and have any layout. No other byte is written.
    ///
    /// # Errors
    ///
    /// If the element types or the extents differ, in which case nothing is written.
    fn copy_from(&mut self, source: impl Transfer) -> Result<()>
    where
        A: Writable,
    {
        fn side_of<X: Transfer>(source: &X) -> Side {
            side::<X::Memory>(&source.elements())
        }
        // SAFETY: `self` is borrowed for writing and `source` for reading.
        unsafe { checked_copy("copy_from", &side_of(self.this()), &side_of(&source)) }
    }

    /// Waits for the queued work that writes this pinned or mapped memory, and views it as host memory.
    fn host<'a>(&'a self) -> Result<DynView<'a>>
    where
        M: PageLocked,
        A: 'a,
    {
        let this = self.this();
        // SAFETY: the region is borrowed with `self`, and the host may now read it.
        let view = unsafe { DynView::from_region(for_host("host", this.region(), Read)?) };
        Ok(this.name().map_or(view, |name| view.with_name(name)))
    }

    /// As [`host`](Self::host), and also waits for the work that reads the memory.
    fn host_mut<'a>(&'a mut self) -> Result<DynViewMut<'a>>
    where
        M: PageLocked,
        A: Writable + 'a,
    {
        let this = self.this();
        // SAFETY: the region is borrowed exclusively with `self`, and no queued work uses it now.
        Ok(named(
            unsafe { DynViewMut::from_region(for_host("host_mut", this.region(), Write)?) },
            this.name(),
        ))
    }

    /// Views mapped memory as an operand on the GPU.
    fn device<'a>(&'a self) -> DynView<'a, Device>
    where
        Self: Transfer<Memory = Mapped>,
        A: 'a,
    {
        // SAFETY: mapped memory has the same address on the GPU, and is tracked in the same way.
        let view = unsafe { DynView::from_region(self.elements()) };
        self.this().name().map_or(view, |name| view.with_name(name))
    }

    /// Views mapped memory as a destination on the GPU.
    fn device_mut<'a>(&'a mut self) -> DynViewMut<'a, Device>
    where
        Self: Transfer<Memory = Mapped>,
        A: Writable + 'a,
    {
        // SAFETY: as in `device`, and `self` is borrowed exclusively.
        named(unsafe { DynViewMut::from_region(self.elements()) }, self.this().name())
    }
}

impl<A: Access, M: AnyMemory> DynExt<A, M> for Dynamic<A, M> {
    #[inline]
    fn this(&self) -> &Self {
        self
    }
}

fn named<'a, M: Memory>(view: DynViewMut<'a, M>, name: Option<&'a str>) -> DynViewMut<'a, M> {
    match name {
        Some(name) => view.with_name(name),
        None => view,
    }
}

/// A packed region that lies nowhere yet, from a type and a shape that can be anything.
fn described(op: &'static str, dtype: DType, shape: &[usize]) -> Result<Region<()>> {
    let (Geometry { extents, strides, .. }, _) = checked(op, dtype, shape)?;
    Ok(Region { address: std::ptr::null_mut(), dtype, extents, strides, handle: () })
}

/// A host tensor of zeros in a block of `allocator`, which it gives back when it is dropped.
///
/// This is how an arena or fixed blocks serve host tensors. `view().typed()` gives a typed view.
///
/// ```
/// use std::sync::Arc;
/// use tenspan::DType;
/// use tenspan_cuda::alloc::{Allocator, Blocks, Direct};
///
/// let requests = Arc::new(Blocks::new(Direct::host(), 4096, 16)?);
/// let input = tenspan_cuda::host_zeros(requests.clone(), DType::F32, &[2, 3])?;
/// assert_eq!(requests.stats().in_use, 24);
/// # Ok::<(), tenspan::Error>(())
/// ```
///
/// # Errors
///
/// If the size overflows, there is no room, or the allocator gives device memory.
pub fn host_zeros(
    allocator: Arc<dyn Allocator>,
    dtype: DType,
    shape: &[usize],
) -> Result<DynTensor> {
    struct Loan(Arc<dyn Allocator>, NonNull<u8>, usize);
    // SAFETY: the block is plain bytes that any thread may free, and `&Loan` gives no access.
    unsafe impl Send for Loan {}
    // SAFETY: as for `Send`.
    unsafe impl Sync for Loan {}
    impl Drop for Loan {
        fn drop(&mut self) {
            // SAFETY: the allocator gave this block, and no work on a host tensor is left queued.
            unsafe { self.0.free(self.1, self.2, None) }
        }
    }

    let (op, actual) = ("host_zeros", allocator.place());
    if !actual.kind().is_host_accessible() {
        return Err(CudaError::WrongPlace { op, expected: Place::HOST, actual }.into());
    }
    let mut region = described(op, dtype, shape)?;
    let (bytes, align) = (region.count() * dtype.size(), dtype.align().max(ALIGN));
    let size = bytes.saturating_add(align - ALIGN);
    let block = allocator.allocate(size, None).map_err(|error| restated(error, op, bytes))?;
    let loan = Box::new(Loan(allocator, block, size));
    let padding = (block.addr().get().wrapping_neg() % align).min(align - ALIGN);
    region.address = block.as_ptr().wrapping_add(padding);
    // SAFETY: the region lies in the block, which is idle host memory that only `loan` owns.
    unsafe {
        region.address.write_bytes(0, bytes);
        Ok(DynShared::from_foreign(op, region, loan, true)?.try_unshare()?)
    }
}

impl Gpu {
    /// A dynamic tensor of zeros in [`Device`], [`Pinned`](crate::Pinned) or [`Mapped`] memory.
    pub fn zeros_dyn<M: GpuMemory>(&self, dtype: DType, shape: &[usize]) -> Result<DynTensor<M>> {
        let op = "zeros_dyn";
        // SAFETY: the buffer is a new, zeroed one of the block asked for.
        unsafe {
            DynTensor::allocate_with(op, dtype, shape, |block| {
                self.allocate(op, M::KIND, block, Contents::Zeroed)
            })
        }
    }

    /// [`Foreign::adopt`](crate::Foreign::adopt) for a run-time element type and rank. With no
    /// strides the tensor is row-major.
    ///
    /// # Safety
    ///
    /// As for that function.
    pub unsafe fn adopt_dyn<M: GpuMemory>(
        &self,
        first: *mut u8,
        dtype: DType,
        shape: &[usize],
        byte_strides: Option<&[isize]>,
        deleter: impl FnOnce() + Send + 'static,
    ) -> Result<DynTensor<M>> {
        let (op, owner) = ("adopt_dyn", Box::new(Deleter(Some(deleter))));
        let mut region = Region { address: first, ..described(op, dtype, shape)? };
        match byte_strides {
            Some(strides) if strides.len() == shape.len() => {
                region.strides[..shape.len()].copy_from_slice(strides)
            }
            Some(strides) => {
                return Err(Error::Rank { op, expected: shape.len(), actual: strides.len() });
            }
            None => {}
        }
        // SAFETY: the caller's promise. The buffer keeps the region's handle valid.
        unsafe {
            let (region, buffer) = import(op, self, M::KIND, &region, true, owner)?;
            Ok(DynTensor::from_parts(region, buffer))
        }
    }
}

/// A buffer of bytes holds elements of a type that is chosen at run time.
impl<M: GpuMemory> Buffer<u8, M> {
    /// The first bytes as a row-major tensor.
    ///
    /// # Errors
    ///
    /// If the buffer is too short for it.
    pub fn view_as(&self, dtype: DType, shape: &[usize]) -> Result<DynView<'_, M>> {
        // SAFETY: the region is checked, lies in the borrowed bytes, and any bytes are an element.
        Ok(unsafe { DynView::from_region(self.region_as("view_as", dtype, shape)?) })
    }

    /// As [`view_as`](Self::view_as), for writing.
    pub fn view_mut_as(&mut self, dtype: DType, shape: &[usize]) -> Result<DynViewMut<'_, M>> {
        // SAFETY: as in `view_as`. The bytes are borrowed exclusively, and elements have no padding.
        Ok(unsafe { DynViewMut::from_region(self.region_as("view_mut_as", dtype, shape)?) })
    }

    fn region_as(&self, op: &'static str, dtype: DType, shape: &[usize]) -> Result<Side> {
        let Region { address, handle, .. } = self.elements();
        let region = Region { address, ..with_handle(&described(op, dtype, shape)?, handle) };
        if region.validate(op)?.len() > self.len() {
            let actual = self.len() / dtype.size();
            return Err(Error::Length {
                op,
                shape: region.extents.into(),
                needed: region.count(),
                actual,
            });
        }
        Ok(region)
    }
}
