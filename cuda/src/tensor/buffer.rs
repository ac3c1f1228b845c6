//! Resizable storage.

use std::alloc::Layout as Block;
use std::fmt;
use std::marker::PhantomData;

use tenspan::backend::{Contents, Region};
use tenspan::{
    Element, Error, Extents, IntoView, IntoViewMut, MemoryKind, Result, RowMajor, Span, View,
    ViewMut,
};

use super::views::for_host;
use crate::alloc::ALIGN;
use crate::driver::memory;
use crate::error::During;
use crate::storage::{Allocation, Capture, Device, Gpu, GpuMemory, Queue, Use};
use crate::stream::Access;
use crate::transfer::{self, Side};

/// A resizable run of elements in device, pinned or mapped memory.
///
/// Within its capacity the address stays the same. Beyond that it grows by at least a half where
/// there is room, with the stream and allocator that it had. New elements are zero, and a call that
/// fails for lack of room changes nothing. Reshape its view to use it as a tensor.
///
/// ```no_run
/// use tenspan_cuda::prelude::*;
///
/// let mut edge = Buffer::<u8>::with_capacity(&Gpu::open(0)?, 1 << 20)?;
/// edge.resize(2)?;
/// edge.copy_from(&[7, 8])?;
/// edge.resize(3)?;
/// assert_eq!(edge.download()?.as_slice(), [7, 8, 0]);
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Buffer<T, M = Device> {
    allocation: Allocation,
    /// The elements before this are initialised, or queued work initialises them.
    len: usize,
    capacity: usize,
    elements: PhantomData<(T, M)>,
}

impl<T: Element, M: GpuMemory> Buffer<T, M> {
    /// An empty buffer on `gpu`. It takes no memory yet.
    pub fn new(gpu: &Gpu) -> Self {
        Self::with_capacity(gpu, 0).expect("an empty allocation does not fail")
    }

    /// An empty buffer on `gpu`, with room for `capacity` elements.
    #[inline]
    pub fn with_capacity(gpu: &Gpu, capacity: usize) -> Result<Self> {
        let op = "with_capacity";
        let allocation = gpu.allocate(op, M::KIND, Self::block(op, capacity)?, Contents::Unset)?;
        Ok(Self { allocation, len: 0, capacity, elements: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many elements fit without a new allocation.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The elements, to read.
    #[inline]
    pub fn view(&self) -> View<'_, T, (usize,), RowMajor, M> {
        // SAFETY: the first `len` elements are initialised, and borrowed with `self`.
        unsafe { Span::from_region(self.range(0, self.len)) }
    }

    /// The elements, to write.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, (usize,), RowMajor, M> {
        // SAFETY: the first `len` elements are initialised, and borrowed exclusively with `self`.
        unsafe { Span::from_region(self.range(0, self.len)) }
    }

    /// Sets the length, and keeps the elements that remain.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.grow("resize", self.len.min(len), len, len)
    }

    /// Sets the length, and makes every element zero. Growth copies nothing.
    pub fn reset(&mut self, len: usize) -> Result<()> {
        self.grow("reset", 0, len, len)
    }

    /// Makes room for at least `additional` more elements.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        self.grow("reserve", self.len, self.len, self.len.saturating_add(additional))
    }

    /// Makes room for `additional` more elements, and grows no further than that.
    pub fn reserve_exact(&mut self, additional: usize) -> Result<()> {
        let capacity = self.capacity.max(self.len.saturating_add(additional));
        self.change("reserve_exact", self.len, self.len, capacity)
    }

    /// Makes the length zero, and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Makes the capacity equal to the length. An empty buffer then holds no memory.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        self.change("shrink_to_fit", self.len, self.len, self.len)
    }

    /// As [`Self::change`], to a capacity of at least `needed`. Small steps take linear time in all.
    fn grow(&mut self, op: &'static str, kept: usize, len: usize, needed: usize) -> Result<()> {
        let ample = self.capacity.saturating_add(self.capacity / 2);
        if self.capacity < needed && needed < ample && self.change(op, kept, len, ample).is_ok() {
            return Ok(());
        }
        self.change(op, kept, len, self.capacity.max(needed))
    }

    /// Keeps `kept` elements and zeroes those up to `len`, where `kept <= len <= capacity`.
    fn change(&mut self, op: &'static str, kept: usize, len: usize, capacity: usize) -> Result<()> {
        // The new length would hold at once, and its contents only after a replay.
        Capture::forbid(op)?;
        if capacity == self.capacity {
            // SAFETY: the range lies in the allocation, which is borrowed exclusively.
            unsafe { zero(op, M::KIND, &self.range(kept, len)) }?;
            self.len = len;
            return Ok(());
        }
        let (like, block) = (Some(self.allocation.handle()), Self::block(op, capacity)?);
        // SAFETY: the old allocation is alive. Both ranges lie in the new one, which nothing else
        // reaches, and together they initialise its first `len` elements.
        unsafe {
            let allocation = M::allocate(op, like, block, Contents::Unset)?;
            let new = Self { allocation, len, capacity, elements: PhantomData };
            transfer::copy(op, &new.range(0, kept), &self.range(0, kept))?;
            zero(op, M::KIND, &new.range(kept, len))?;
            *self = new;
        }
        Ok(())
    }

    /// The alignment lets a buffer of bytes be viewed as any other element.
    #[inline]
    fn block(op: &'static str, capacity: usize) -> Result<Block> {
        let block = Block::array::<T>(capacity).and_then(|block| block.align_to(ALIGN));
        let shape = || Extents::from_fn(1, |_| capacity);
        block.map_err(|_| Error::Overflow {
            op,
            shape: shape().into(),
            element_size: size_of::<T>(),
        })
    }

    #[inline]
    fn range(&self, start: usize, end: usize) -> Side {
        let mut strides = [0; tenspan::MAX_RANK];
        strides[0] = size_of::<T>() as isize;
        Region {
            address: self.allocation.address().as_ptr().wrapping_add(start * size_of::<T>()),
            dtype: T::DTYPE,
            extents: Extents::from_fn(1, |_| end - start),
            strides,
            handle: self.allocation.handle(),
        }
    }
}

/// # Safety
///
/// `range` is packed memory of this kind, and is borrowed for writing.
unsafe fn zero(op: &'static str, kind: MemoryKind, range: &Side) -> Result<()> {
    let (bytes, uses) = (range.count() * range.dtype.size(), [Use::write(range.handle)]);
    // SAFETY: the allocation is alive. The stream or the host writes after its other users.
    unsafe {
        match kind {
            _ if bytes == 0 => Ok(()),
            MemoryKind::Device => Queue::pick(op, &uses)?
                .submit(op, &uses, |stream| memory::zero(range.address, bytes, stream).during(op)),
            _ => {
                for_host(op, *range, Access::Write).map(|range| range.address.write_bytes(0, bytes))
            }
        }
    }
}

/// An empty buffer that needs no GPU. It belongs to none, so it cannot grow.
impl<T: Element, M: GpuMemory> Default for Buffer<T, M> {
    fn default() -> Self {
        let allocation =
            Allocation::detached(Self::block("default", 0).expect("zero does not overflow"));
        Self { allocation, len: 0, capacity: 0, elements: PhantomData }
    }
}

impl<T: Element, M: GpuMemory> fmt::Debug for Buffer<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} of {} {} in {} memory)", self.len, self.capacity, T::DTYPE, M::NAME)
    }
}

macro_rules! viewed {
    ($($buffer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, M: GpuMemory> IntoView<'a> for $buffer {
            type Element = T;
            type Shape = (usize,);
            type Layout = RowMajor;
            type Memory = M;

            #[inline]
            fn into_view(self) -> View<'a, T, (usize,), RowMajor, M> {
                Buffer::view(self)
            }
        }
    )*};
}

viewed!(&'a Buffer<T, M>, &'a mut Buffer<T, M>);

#[diagnostic::do_not_recommend]
impl<'a, T: Element, M: GpuMemory> IntoViewMut<'a> for &'a mut Buffer<T, M> {
    #[inline]
    fn into_view_mut(self) -> ViewMut<'a, T, (usize,), RowMajor, M> {
        self.view_mut()
    }
}
