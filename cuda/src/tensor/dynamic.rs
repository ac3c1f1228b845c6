//! The same operations for tensors whose element type and rank are known only at run time.

use tenspan::backend::{Contents, Region};
use tenspan::dynamic::{Access, DynShared, DynTensor, DynView, DynViewMut, Dynamic, Writable};
use tenspan::{DType, Error, Extents, Memory, Result};

use super::copy::{checked_copy, sealed, side};
use super::foreign::{Deleter, import};
use super::views::for_host;
use super::{Buffer, Transfer};
use crate::storage::{AnyMemory, Device, Gpu, GpuMemory, Handle, Mapped, PageLocked};
use crate::stream::Access::{Read, Write};
use crate::transfer::{self, Side};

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

    unsafe fn own<To: Memory>(&self, _: Region<To::Handle>, buffer: To::Buffer) -> DynTensor<To> {
        // SAFETY: the buffer starts with a packed copy of this tensor.
        let copy =
            unsafe { DynTensor::allocate_with("copy", self.dtype(), self.shape(), |_| Ok(buffer)) };
        let copy = copy.expect("the size was checked for the buffer");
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

fn described(
    op: &'static str,
    address: *const u8,
    dtype: DType,
    shape: &[usize],
    handle: Handle,
) -> Result<Side> {
    let extents = Extents::new(shape).ok_or(Error::TooManyAxes { op, rank: shape.len() })?;
    let like =
        Region { address: address.cast_mut(), dtype, extents, strides: Default::default(), handle };
    Ok(transfer::packed(&like, like.address, handle))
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
    /// strides the tensor is row-major. `try_unshare` makes it writable.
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
    ) -> Result<DynShared<M>> {
        let (op, owner) = ("adopt_dyn", Box::new(Deleter(Some(deleter))));
        let mut region = described(op, first, dtype, shape, Handle::UNTRACKED)?;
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
            let (region, buffer) = import(op, self, M::KIND, &region, false, owner)?;
            DynShared::from_foreign(op, region, Box::new(buffer), true)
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
        let bytes = self.elements();
        let region = described(op, bytes.address, dtype, shape, bytes.handle)?;
        if region.validate(op)?.len() > self.len() {
            let actual = self.len() / dtype.size();
            return Err(Error::Length {
                op,
                shape: region.extents,
                needed: region.count(),
                actual,
            });
        }
        Ok(region)
    }
}
