//! Where a tensor's bytes live.

use core::alloc::Layout as Block;
use core::fmt::Debug;
use core::ptr::NonNull;

use crate::shape::message::Message;
use crate::shape::rules::prove;
use crate::{__message as message, Error, Result};

/// A kind of memory: [`Host`], or one of the kinds in `tenspan-cuda`.
///
/// Any kind can be owned and viewed. The kinds that also compute are a [`Space`](crate::Space).
/// The items of this trait are an interface between tenspan's own crates.
///
/// # Safety
///
/// A buffer's address and handle stay the same, and valid, until it is dropped, however it moves.
/// A buffer from `allocate` has the size and alignment that were asked for, and no other owner.
pub unsafe trait Memory: Copy + Debug + Send + Sync + 'static {
    /// The word for this memory in messages.
    const NAME: &'static str;

    /// Whether `allocate` can ever succeed.
    #[doc(hidden)]
    const ALLOCATES: bool = true;

    /// What a view carries to find the state of its allocation. The view holds the borrow.
    #[doc(hidden)]
    type Handle: Copy + Send + Sync + Unpin + 'static;

    /// An owned allocation, freed on drop.
    #[doc(hidden)]
    type Buffer: Send + Sync + 'static;

    /// The first byte and the handle of a buffer. An empty buffer has an aligned, dangling address.
    #[doc(hidden)]
    fn locate(buffer: &Self::Buffer) -> (NonNull<u8>, Self::Handle);

    /// Allocates with the device, stream and allocator of `like`.
    ///
    /// # Safety
    ///
    /// The buffer behind `like` is alive. With [`Contents::Unset`], the caller writes each byte
    /// before safe code can read it.
    #[doc(hidden)]
    unsafe fn allocate(
        op: &'static str,
        like: Option<Self::Handle>,
        block: Block,
        contents: Contents,
    ) -> Result<Self::Buffer>;
}

/// Fails the build of a `const` block, unless tensors can be made in the memory `M`.
///
/// The constant that fails is this function's, so the error spells out no expression's type.
pub const fn require_allocator<M: Memory>() {
    const { prove(if M::ALLOCATES { None } else { Some(NO_ALLOCATOR) }) }
}

const NO_ALLOCATOR: Message = message!(
    "this call makes a `Tensor`, but a kernel or a build without the feature `alloc` has no \
     allocator: use `eval_inline`, `assign`, `reduce_all`, or an `_into` call on views"
);

/// What a new allocation holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Every byte is zero.
    Zeroed,
    /// Anything: the caller writes every element.
    Unset,
}

/// The ordinary memory of the processor that runs the code. Only its views index and iterate.
///
/// As a value it is the [`Machine`](crate::Machine) that makes tensors there.
#[derive(Clone, Copy, Debug)]
pub struct Host;

/// The memory [`Host`], as a bound.
#[diagnostic::on_unimplemented(
    message = "the host cannot read or write `{Self}` memory directly",
    label = "only host views index and iterate",
    note = "download device memory; pinned and mapped memory give a host view through `host()` or \
            `host_mut()`"
)]
pub trait OnHost: Memory<Handle = ()> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Host {}
}

#[diagnostic::do_not_recommend]
impl OnHost for Host {}

/// A block from the global allocator.
pub struct HostBuffer {
    address: NonNull<u8>,
    #[cfg(feature = "alloc")]
    block: Block,
}

// SAFETY: the buffer is the only owner of plain bytes, and any thread may free them.
unsafe impl Send for HostBuffer {}
// SAFETY: a shared buffer gives out only its address.
unsafe impl Sync for HostBuffer {}

#[cfg(feature = "alloc")]
impl HostBuffer {
    /// Takes over a vector's allocation.
    pub(crate) fn from_vec<T: Copy>(vec: alloc::vec::Vec<T>) -> Self {
        let mut vec = core::mem::ManuallyDrop::new(vec);
        let block = Block::array::<T>(vec.capacity()).expect("a vector's capacity is a valid size");
        let address = NonNull::new(vec.as_mut_ptr().cast()).expect("a vector is never null");
        Self { address, block }
    }

    /// Hands the allocation to a vector of its first `len` elements, if it is aligned as a vector's.
    ///
    /// # Safety
    ///
    /// The buffer starts with `len` initialised values of `T`, which is not zero-sized.
    pub(crate) unsafe fn into_vec<T: Copy>(self, len: usize) -> Result<alloc::vec::Vec<T>, Self> {
        if self.block.align() != align_of::<T>()
            || !self.block.size().is_multiple_of(size_of::<T>())
        {
            return Err(self);
        }
        let this = core::mem::ManuallyDrop::new(self);
        let capacity = this.block.size() / size_of::<T>();
        // SAFETY: the global allocator gave this block with the layout of `capacity` values of `T`
        // (or it is empty and dangling), and the caller vouches for the first `len`.
        Ok(unsafe { alloc::vec::Vec::from_raw_parts(this.address.as_ptr().cast(), len, capacity) })
    }
}

#[cfg(feature = "alloc")]
impl Drop for HostBuffer {
    fn drop(&mut self) {
        if self.block.size() != 0 {
            // SAFETY: a non-empty buffer came from the global allocator with this layout.
            unsafe { alloc::alloc::dealloc(self.address.as_ptr(), self.block) }
        }
    }
}

// SAFETY: a buffer is a heap block of the layout asked for, which stays put until the drop.
unsafe impl Memory for Host {
    const NAME: &'static str = "host";
    const ALLOCATES: bool = cfg!(feature = "alloc");
    type Handle = ();
    type Buffer = HostBuffer;

    #[inline]
    fn locate(buffer: &HostBuffer) -> (NonNull<u8>, ()) {
        (buffer.address, ())
    }

    #[cfg(feature = "alloc")]
    unsafe fn allocate(
        op: &'static str,
        _: Option<()>,
        block: Block,
        contents: Contents,
    ) -> Result<HostBuffer> {
        let address = match contents {
            _ if block.size() == 0 => core::ptr::without_provenance_mut(block.align()),
            // SAFETY: the size is not zero.
            Contents::Zeroed => unsafe { alloc::alloc::alloc_zeroed(block) },
            // SAFETY: the size is not zero.
            Contents::Unset => unsafe { alloc::alloc::alloc(block) },
        };
        match NonNull::new(address) {
            Some(address) => Ok(HostBuffer { address, block }),
            None => Err(Error::OutOfMemory { op, memory: Self::NAME, bytes: block.size() }),
        }
    }

    #[cfg(not(feature = "alloc"))]
    unsafe fn allocate(
        op: &'static str,
        _: Option<()>,
        block: Block,
        _: Contents,
    ) -> Result<HostBuffer> {
        Err(Error::OutOfMemory { op, memory: Self::NAME, bytes: block.size() })
    }
}
