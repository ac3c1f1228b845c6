//! Who keeps a dynamic tensor's memory alive.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::alloc::Layout as Block;
use core::marker::PhantomData;
use core::ops::Deref;

use super::{DynShared, DynTensor, DynView, DynViewMut, Dynamic, checked, region};
use crate::layout::Region;
use crate::memory::Contents;
use crate::{DType, Error, Memory, Rejected, Result};

mod sealed {
    pub trait Sealed {}
}

/// How a [`Dynamic`] tensor holds its memory: [`Owned`], [`Shared`], [`Ref`] or [`Mut`].
pub trait Access: sealed::Sealed {
    #[doc(hidden)]
    type Holder<M: Memory>: Send + Sync;
    #[doc(hidden)]
    type Name: Deref<Target = str> + Send + Sync;
}

/// An [`Access`] that allows writing: [`Owned`] or [`Mut`].
#[diagnostic::on_unimplemented(
    message = "this dynamic tensor is read-only",
    note = "a `DynShared` becomes writable through `try_unshare`, or is copied with `to_tensor`"
)]
pub trait Writable: Access {
    #[doc(hidden)]
    const IS_BORROWED: bool;
}

/// An [`Access`] whose tensors are sliced and permuted by value: [`Shared`], [`Ref`] or [`Mut`].
#[diagnostic::on_unimplemented(
    message = "an owned dynamic tensor is not sliced or permuted by value",
    note = "call `view()`, `view_mut()` or `share()` first"
)]
pub trait Window: Access {}

/// An [`Access`] whose indices may overlap: [`Shared`] or [`Ref`].
#[diagnostic::on_unimplemented(
    message = "a mutable view cannot be broadcast",
    note = "call `view()` first"
)]
pub trait ReadOnly: Window {}

/// The [`Access`] of a [`DynTensor`].
pub enum Owned {}
/// The [`Access`] of a [`DynShared`].
pub enum Shared {}
/// The [`Access`] of a [`DynView`].
pub struct Ref<'a>(PhantomData<&'a ()>);
/// The [`Access`] of a [`DynViewMut`].
pub struct Mut<'a>(PhantomData<&'a mut ()>);

/// The memory of an owned or shared tensor.
pub enum Storage<M: Memory> {
    Buffer(M::Buffer),
    Foreign { _owner: Box<dyn Send + Sync>, writable: bool },
}

macro_rules! access {
    ($($access:ty: $holder:ty, $name:ty $(, $marker:ident)*;)*) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        const _: () = {
            impl<'a> sealed::Sealed for $access {}
            impl<'a> Access for $access {
                type Holder<M: Memory> = $holder;
                type Name = $name;
            }
            $(impl<'a> $marker for $access {})*
        };
    )*};
}

access! {
    Owned: Storage<M>, Arc<str>;
    Shared: Arc<Storage<M>>, Arc<str>, Window, ReadOnly;
    Ref<'a>: (), &'a str, Window, ReadOnly;
    Mut<'a>: (), &'a str, Window;
}

impl Writable for Owned {
    const IS_BORROWED: bool = false;
}

impl Writable for Mut<'_> {
    const IS_BORROWED: bool = true;
}

impl<M: Memory> DynTensor<M> {
    /// A packed tensor in the buffer that `allocate` gives.
    ///
    /// # Safety
    ///
    /// The buffer has the size and alignment asked for. It is initialised, or the caller writes all
    /// of it before safe code gets the tensor.
    #[doc(hidden)]
    pub unsafe fn allocate_with(
        op: &'static str,
        dtype: DType,
        shape: &[usize],
        allocate: impl FnOnce(Block) -> Result<M::Buffer>,
    ) -> Result<Self> {
        let (packed, bytes) = checked(op, dtype, shape)?;
        let overflow =
            |_| Error::Overflow { op, shape: packed.extents.into(), element_size: dtype.size() };
        let buffer = allocate(Block::from_size_align(bytes, dtype.align()).map_err(overflow)?)?;
        let (address, handle) = M::locate(&buffer);
        let region = region(address.as_ptr(), dtype, packed, handle);
        Ok(Self { region, name: None, holder: Storage::Buffer(buffer) })
    }

    /// Owns `region` through `buffer`.
    ///
    /// # Safety
    ///
    /// The region has the invariants of a mutable view for as long as the buffer lives.
    #[doc(hidden)]
    pub unsafe fn from_parts(region: Region<M::Handle>, buffer: M::Buffer) -> Self {
        Self { region, name: None, holder: Storage::Buffer(buffer) }
    }

    /// Gives the tensor a name.
    #[must_use]
    pub fn with_name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Makes the tensor read-only and reference-counted. Nothing is copied.
    pub fn share(self) -> DynShared<M> {
        Dynamic { region: self.region, name: self.name, holder: Arc::new(self.holder) }
    }
}

impl<M: Memory> DynShared<M> {
    /// Wraps the memory of other code. `owner` is dropped with the last handle.
    ///
    /// # Safety
    ///
    /// While `owner` lives, the region's elements are initialised, its handle is valid, and no other
    /// code writes them. If `writable`, they may be written, and no other code reads them.
    #[doc(hidden)]
    pub unsafe fn from_foreign(
        op: &'static str,
        region: Region<M::Handle>,
        owner: Box<dyn Send + Sync>,
        writable: bool,
    ) -> Result<Self> {
        checked(op, region.dtype, &region.extents)?;
        region.check_view(op, false)?;
        Ok(Self {
            region,
            name: None,
            holder: Arc::new(Storage::Foreign { _owner: owner, writable }),
        })
    }

    /// Gives this handle a name.
    #[must_use]
    pub fn with_name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Takes the memory back for writing. Nothing is copied.
    ///
    /// # Errors
    ///
    /// If there is another handle, if the tensor is broadcast, or if it was imported as read-only.
    pub fn try_unshare(self) -> Result<DynTensor<M>, Rejected<Self>> {
        let refuse = |reason, value| {
            Err(Rejected::new(Error::ReadOnly { op: "try_unshare", reason }, value))
        };
        if matches!(*self.holder, Storage::Foreign { writable: false, .. }) {
            return refuse("its memory was imported as read-only", self);
        }
        if self.region.may_overlap() {
            return refuse("its indices may overlap", self);
        }
        let Self { region, name, holder } = self;
        match Arc::try_unwrap(holder) {
            Ok(holder) => Ok(Dynamic { region, name, holder }),
            Err(holder) => refuse("it has another handle", Self { region, name, holder }),
        }
    }
}

impl<'a, A: Access<Name = &'a str, Holder<M> = ()>, M: Memory> Dynamic<A, M> {
    /// A view of a region.
    ///
    /// # Safety
    ///
    /// The region has a view's invariants, and its memory is borrowed as `A` says.
    #[doc(hidden)]
    pub unsafe fn from_region(region: Region<M::Handle>) -> Self {
        Self { region, name: None, holder: () }
    }
}

impl<'a, M: Memory> DynView<'a, M> {
    /// Gives this view a name.
    #[must_use]
    pub fn with_name(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }
}

impl<'a, M: Memory> DynViewMut<'a, M> {
    /// Gives this view a name.
    #[must_use]
    pub fn with_name(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }
}

impl<A: Access, M: Memory> Dynamic<A, M> {
    /// A packed tensor of zeros, on the device and stream and from the allocator of this one.
    ///
    /// # Errors
    ///
    /// If the rank is above 8, the size overflows, or there is no room.
    pub fn new_zeros(&self, dtype: DType, shape: &[usize]) -> Result<DynTensor<M>> {
        // SAFETY: the contents are zeroed.
        unsafe { self.allocate("new_zeros", dtype, shape, Contents::Zeroed) }
    }

    /// # Safety
    ///
    /// With `Contents::Unset`, the caller writes each element before safe code gets the tensor.
    pub(super) unsafe fn allocate(
        &self,
        op: &'static str,
        dtype: DType,
        shape: &[usize],
        contents: Contents,
    ) -> Result<DynTensor<M>> {
        // SAFETY: `self` keeps the handle alive, and the contents are the caller's promise.
        unsafe {
            let allocate = |block| M::allocate(op, Some(self.region.handle), block, contents);
            DynTensor::allocate_with(op, dtype, shape, allocate)
        }
    }
}

/// Another handle to the same memory. [`to_tensor`](Dynamic::to_tensor) makes a deep copy.
impl<M: Memory> Clone for DynShared<M> {
    fn clone(&self) -> Self {
        Self { region: self.region, name: self.name.clone(), holder: Arc::clone(&self.holder) }
    }
}

impl<M: Memory> Clone for DynView<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Memory> Copy for DynView<'_, M> {}

impl<M: Memory> From<DynTensor<M>> for DynShared<M> {
    fn from(tensor: DynTensor<M>) -> Self {
        tensor.share()
    }
}

impl<'a, A: Access, M: Memory> From<&'a Dynamic<A, M>> for DynView<'a, M> {
    fn from(tensor: &'a Dynamic<A, M>) -> Self {
        tensor.view()
    }
}

impl<'a, A: Writable, M: Memory> From<&'a mut Dynamic<A, M>> for DynViewMut<'a, M> {
    fn from(tensor: &'a mut Dynamic<A, M>) -> Self {
        tensor.view_mut()
    }
}
