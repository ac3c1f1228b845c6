//! Making tensors on a GPU.

use std::alloc::Layout as Block;

use tenspan::backend::{Contents, Region, SealedMachine, packed_size, pitched_block};
use tenspan::shape::MinRank;
use tenspan::{
    DType, Element, Extents, Host, IntoView, Machine, MemoryKind, Pitched, Result, Shape, Tensor,
};

use super::copy::{duplicate, side};
use super::{DeviceTensor, Transfer};
use crate::storage::{
    Allocation, AnyMemory, Device, Gpu, GpuMemory, Handle, Mapped, Pinned, Queue,
};
use crate::transfer::{self, Side};

/// Each of these fails if the size overflows or the allocator has no room.
impl Gpu {
    /// A device tensor whose bytes are all zero.
    ///
    /// ```no_run
    /// use tenspan_cuda::prelude::*;
    ///
    /// dim!(Batch);
    /// let batch = Gpu::open(0)?.zeros::<f32, _>(extents![Batch(8), 3, 224, 224])?;
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    pub fn zeros<T: Element, S: Shape>(&self, shape: S) -> Result<DeviceTensor<T, S>> {
        self.zeros_in("zeros", shape)
    }

    /// A pinned tensor whose bytes are all zero.
    pub fn zeros_pinned<T: Element, S: Shape>(&self, shape: S) -> Result<Tensor<T, S, Pinned>> {
        self.zeros_in("zeros_pinned", shape)
    }

    /// A mapped tensor whose bytes are all zero.
    pub fn zeros_mapped<T: Element, S: Shape>(&self, shape: S) -> Result<Tensor<T, S, Mapped>> {
        self.zeros_in("zeros_mapped", shape)
    }

    /// A device tensor of zeros in which each step of the first axis starts at a multiple of the
    /// GPU's texture alignment, usually 512 bytes.
    pub fn zeros_pitched<T: Element, S: Shape + MinRank<2>>(
        &self,
        shape: S,
    ) -> Result<DeviceTensor<T, S, Pitched>> {
        let (region, buffer) =
            self.pitched("zeros_pitched", T::DTYPE, shape.extents(), Contents::Zeroed)?;
        // SAFETY: the region is pitched, zeroed, and lies in the buffer.
        Ok(unsafe { Tensor::from_parts(region, buffer) })
    }

    /// A row-major copy in this GPU's memory, from any memory and layout, another GPU's included.
    pub fn upload<X: Transfer>(&self, source: X) -> Result<X::Packed<Device>> {
        self.copy_in("upload", &source)
    }

    /// As [`upload`](Self::upload), into rows like those of [`zeros_pitched`](Self::zeros_pitched).
    pub fn upload_pitched<'a, V>(
        &self,
        source: V,
    ) -> Result<DeviceTensor<V::Element, V::Shape, Pitched>>
    where
        V: IntoView<'a, Memory: AnyMemory>,
        V::Shape: MinRank<2>,
    {
        let (op, source) = ("upload_pitched", side::<V::Memory>(&source.into_view().region()));
        let (region, buffer) = self.pitched(op, source.dtype, source.extents, Contents::Unset)?;
        // SAFETY: `source` is borrowed. The region is new, pitched, lies in the buffer, and has the
        // shape of `source`, so the copy fills it. No view covers the gaps.
        unsafe {
            transfer::copy(op, &region, &source)?;
            Ok(Tensor::from_parts(region, buffer))
        }
    }

    /// As [`upload`](Self::upload), into [`Pinned`], [`Mapped`] or [`Device`] memory.
    ///
    /// ```no_run
    /// use tenspan_cuda::prelude::*;
    ///
    /// let gpu = Gpu::open(0)?;
    /// let staged = gpu.copy_to::<Pinned, _>(&[1.0f32, 2.0])?;
    /// let on_device = gpu.upload(&staged)?; // returns before the copy is done
    /// # Ok::<(), tenspan::Error>(())
    /// ```
    pub fn copy_to<M: GpuMemory, X: Transfer>(&self, source: X) -> Result<X::Packed<M>> {
        self.copy_in("copy_to", &source)
    }

    #[inline]
    fn copy_in<M: GpuMemory, X: Transfer>(
        &self,
        op: &'static str,
        source: &X,
    ) -> Result<X::Packed<M>> {
        // SAFETY: the closure gives a new buffer of the block that it is asked for.
        unsafe { duplicate(op, source, |block| self.allocate(op, M::KIND, block, Contents::Unset)) }
    }

    #[inline]
    fn zeros_in<T: Element, S: Shape, M: GpuMemory>(
        &self,
        op: &'static str,
        shape: S,
    ) -> Result<Tensor<T, S, M>> {
        let (region, buffer) = self.packed_zeros(op, M::KIND, T::DTYPE, shape.extents())?;
        // SAFETY: the region is packed, zeroed, and lies in the buffer.
        Ok(unsafe { Tensor::from_parts(region, buffer) })
    }

    pub(super) fn packed_zeros(
        &self,
        op: &'static str,
        kind: MemoryKind,
        dtype: DType,
        extents: Extents,
    ) -> Result<(Side, Allocation)> {
        packed_size(op, extents, dtype.size())?;
        let shape = unplaced(dtype, extents);
        let buffer = self.allocate(op, kind, transfer::block(op, &shape)?, Contents::Zeroed)?;
        Ok((transfer::packed(&shape, buffer.address().as_ptr(), buffer.handle()), buffer))
    }

    fn pitched(
        &self,
        op: &'static str,
        dtype: DType,
        extents: Extents,
        contents: Contents,
    ) -> Result<(Side, Allocation)> {
        let (pitch, block) = pitched_block(op, dtype, extents, self.properties().pitch_alignment)?;
        let buffer = self.allocate(op, MemoryKind::Device, block, contents)?;
        let mut region =
            transfer::packed(&unplaced(dtype, extents), buffer.address().as_ptr(), buffer.handle());
        region.strides[0] = pitch as isize;
        Ok((region, buffer))
    }

    #[inline]
    pub(super) fn allocate(
        &self,
        op: &'static str,
        kind: MemoryKind,
        block: Block,
        contents: Contents,
    ) -> Result<Allocation> {
        // SAFETY: the queue stays in this call.
        unsafe { Queue::of(self) }.allocate(op, kind, block, contents)
    }
}

fn unplaced(dtype: DType, extents: Extents) -> Side {
    let (address, strides) = (std::ptr::null_mut(), Default::default());
    Region { address, dtype, extents, strides, handle: Handle::UNTRACKED }
}

impl SealedMachine for Gpu {}

#[diagnostic::do_not_recommend]
impl Machine<Device> for Gpu {
    fn zeros<T: Element, S: Shape>(&self, shape: S) -> Result<DeviceTensor<T, S>> {
        Gpu::zeros(self, shape)
    }

    fn zeros_pitched<T: Element, S: Shape + MinRank<2>>(
        &self,
        shape: S,
    ) -> Result<DeviceTensor<T, S, Pitched>> {
        Gpu::zeros_pitched(self, shape)
    }

    fn upload<'a, V: IntoView<'a, Memory = Host>>(
        &self,
        source: V,
    ) -> Result<DeviceTensor<V::Element, V::Shape>> {
        Gpu::upload(self, source.into_view())
    }

    fn upload_pitched<'a, V: IntoView<'a, Memory = Host, Shape: MinRank<2>>>(
        &self,
        source: V,
    ) -> Result<DeviceTensor<V::Element, V::Shape, Pitched>> {
        Gpu::upload_pitched(self, source)
    }
}
