//! The fields that views and owners share.

use core::ptr::NonNull;

use crate::layout::check::same_steps;
use crate::layout::{ByteStrides, Geometry, Layout, Region, StridesOf};
use crate::shape::list::List;
use crate::{Element, Memory, Result, Shape};

/// An address with the run-time parts of a shape and a layout. It borrows and promises nothing.
#[repr(C)]
pub struct Raw<S: Shape, L: Layout, M: Memory> {
    pub address: NonNull<u8>,
    extents: S::Packed,
    strides: <L::Stored<S> as List>::Packed,
    pub handle: M::Handle,
}

// SAFETY: it is plain data that gives no access. The type that holds it says who may use the bytes.
unsafe impl<S: Shape, L: Layout, M: Memory> Send for Raw<S, L, M> {}
// SAFETY: as for `Send`.
unsafe impl<S: Shape, L: Layout, M: Memory> Sync for Raw<S, L, M> {}

impl<S: Shape, L: Layout, M: Memory> Clone for Raw<S, L, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Shape, L: Layout, M: Memory> Copy for Raw<S, L, M> {}

impl<S: Shape, L: Layout, M: Memory> Raw<S, L, M> {
    /// Keeps those of `strides` that `L` stores.
    #[inline(always)]
    pub fn new(address: NonNull<u8>, shape: S, strides: &ByteStrides, handle: M::Handle) -> Self {
        let strides = <L::Stored<S>>::assume(|axis| strides[axis] as usize).pack();
        Self { address, extents: shape.pack(), strides, handle }
    }

    /// An empty region gets an aligned address, if it has none.
    #[inline]
    pub fn from_region<T: Element>(region: Region<M::Handle>) -> Self {
        let address =
            NonNull::new(region.address.cast::<T>()).filter(|address| address.is_aligned());
        let shape = S::assume(|axis| region.extents[axis]);
        Self::new(
            address.unwrap_or(NonNull::dangling()).cast(),
            shape,
            &region.strides,
            region.handle,
        )
    }

    #[inline(always)]
    pub fn shape(&self) -> S {
        S::unpack(self.extents)
    }

    #[inline(always)]
    pub fn strides<T>(&self) -> ByteStrides {
        L::strides::<T, S>(self.shape(), List::unpack(self.strides))
    }

    #[inline(always)]
    pub fn geometry<T>(&self) -> Geometry {
        Geometry::new(self.shape().extents(), self.strides::<T>())
    }

    #[inline(always)]
    pub fn region<T: Element>(&self) -> Region<M::Handle> {
        Region {
            address: self.address.as_ptr(),
            dtype: T::DTYPE,
            extents: self.shape().extents(),
            strides: self.strides::<T>(),
            handle: self.handle,
        }
    }

    /// Whether the types describe `geometry`, where `self` was made from it.
    fn describes<T: Element>(&self, geometry: &Geometry) -> bool {
        let strides = self.strides::<T>();
        let typed = <StridesOf<L, T, S>>::assume(|axis| strides[axis] as usize).values();
        self.shape().extents() == geometry.extents
            && same_steps(&geometry.extents, &strides, &geometry.strides)
            && same_steps(&geometry.extents, &strides, &typed.map(|stride| stride as isize))
    }

    /// The same allocation with another geometry. An empty result stays at this address.
    ///
    /// # Safety
    ///
    /// Unless it is empty, `geometry` starts inside the allocation.
    #[inline(always)]
    pub unsafe fn moved<T: Element, S2: Shape, L2: Layout>(
        &self,
        geometry: Geometry,
    ) -> Raw<S2, L2, M> {
        let offset = if geometry.is_empty() { 0 } else { geometry.offset };
        // SAFETY: no allocation holds the null address. The step wraps, because a device's memory
        // is no allocation of Rust's.
        let address =
            unsafe { NonNull::new_unchecked(self.address.as_ptr().wrapping_offset(offset)) };
        let shape = S2::assume(|axis| geometry.extents[axis]);
        let moved = Raw::new(address, shape, &geometry.strides, self.handle);
        debug_assert!(moved.describes::<T>(&geometry), "the types do not describe {geometry:?}");
        moved
    }

    /// The same elements under the shape `S2`, if it has the same extents.
    #[inline(always)]
    pub fn with_shape<T, S2: Shape>(&self, op: &'static str) -> Result<Raw<S2, L, M>> {
        let shape = S2::checked(op, &self.shape().extents())?;
        Ok(Raw::new(self.address, shape, &self.strides::<T>(), self.handle))
    }

    /// The same elements under the layout `L2`, if it gives the same steps.
    #[inline(always)]
    pub fn with_layout<T, L2: Layout>(&self, op: &'static str) -> Result<Raw<S, L2, M>> {
        match self.in_layout::<T, L2>() {
            Some(new) => Ok(new),
            None => Err(self.geometry::<T>().refuse(op, L2::NAME)),
        }
    }

    /// As [`Self::with_layout`], without the cost of an error.
    #[inline(always)]
    pub fn in_layout<T, L2: Layout>(&self) -> Option<Raw<S, L2, M>> {
        let mut old = self.geometry::<T>();
        // An unused first stride would become a pitch, which callers hand on.
        let packed = Geometry::row_major(old.extents, size_of::<T>() as isize);
        if S::RANK > 0 && (old.extents[0] == 1 || old.is_empty()) {
            old.strides[0] = old.strides[0].max(packed.strides[0]);
        }
        let new = Raw::<S, L2, M>::new(self.address, self.shape(), &old.strides, self.handle);
        let is_short = L2::HAS_PITCH && old.strides[0] < packed.strides[0];
        (!is_short && same_steps(&old.extents, &old.strides, &new.strides::<T>())).then_some(new)
    }

    /// Whether `index` lies inside the shape.
    #[inline(always)]
    pub fn holds(&self, index: &[usize]) -> bool {
        let (extents, mut axis) = (self.shape().values(), 0);
        while axis < S::RANK {
            if index[axis] >= extents[axis] {
                return false;
            }
            axis += 1;
        }
        true
    }

    /// Where the element at `index` is.
    ///
    /// # Safety
    ///
    /// `self` describes a tensor of `T` in the memory of the processor that runs this, and holds
    /// the index.
    #[inline(always)]
    pub unsafe fn locate<T>(&self, index: &[usize]) -> NonNull<T> {
        let (strides, mut address, mut axis) = (self.strides::<T>(), self.address, 0);
        while axis < S::RANK {
            // SAFETY: each partial sum leads to an element, whose later indices are zero.
            address = unsafe { address.offset(strides[axis].unchecked_mul(index[axis] as isize)) };
            axis += 1;
        }
        address.cast()
    }

    /// Where the element at `index` is, if there is one.
    ///
    /// # Safety
    ///
    /// `self` describes a tensor of `T` in the memory of the processor that runs this.
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    pub unsafe fn find<T>(&self, index: &[usize]) -> Option<NonNull<T>> {
        // SAFETY: the caller's promise, and the index is checked.
        self.holds(index).then(|| unsafe { self.locate(index) })
    }

    /// The same with no branch, so that a later test for `None` becomes the test of the bounds.
    ///
    /// After a branch, a null would be merged with the address and tested again. From one such PTX,
    /// ptxas 13.0 makes code in which a miss reads address 0 at `-O3`, and does not at `-O1`.
    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub unsafe fn find<T>(&self, index: &[usize]) -> Option<NonNull<T>> {
        use core::hint::{assert_unchecked, select_unpredictable};

        let (strides, extents) = (self.strides::<T>(), self.shape().values());
        let (mut holds, mut offset, mut axis) = (true, 0isize, 0);
        while axis < S::RANK {
            holds &= index[axis] < extents[axis];
            offset = offset.wrapping_add(strides[axis].wrapping_mul(index[axis] as isize));
            axis += 1;
        }
        // SAFETY: the step is zero, or else leads to an element. Either way the address is not null.
        unsafe {
            let address = self.address.offset(select_unpredictable(holds, offset, 0));
            assert_unchecked(address.as_ptr().addr() != 0);
            select_unpredictable(holds, Some(address.cast()), None)
        }
    }
}
