//! A block of memory and the record of who uses it.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, PoisonError};

use smallvec::SmallVec;
use tenspan::{MemoryKind, Place, Result, Strategy};

use super::{Capture, Gpu};
use crate::alloc::{ALIGN, place, restated};
use crate::error::During;
use crate::stream::{Access, Doubt, Doubts, Mark, Stream, Users, lock};

/// Kernels may read whole aligned words of this size around a view, so blocks end on one.
const WORD: usize = 16;

/// What all views of one allocation share.
pub(crate) struct Record {
    pub(super) history: Mutex<History>,
    block: NonNull<u8>,
    bytes: usize,
    kind: MemoryKind,
    origin: Origin,
    /// `None` for the stream of `gpu`, which saves counting a reference.
    stream: Option<Stream>,
    gpu: Gpu,
}

/// The work that an allocation has seen.
pub(super) struct History {
    pub users: Users<Stream>,
    pub doubts: Doubts,
}

impl History {
    #[inline]
    fn new(writer: Option<&Stream>) -> Mutex<Self> {
        Mutex::new(Self { users: Users::new(writer), doubts: Doubts::default() })
    }
}

enum Origin {
    /// There are no bytes.
    Empty,
    /// The allocator that `gpu` has for this kind.
    Allocator,
    /// Other code, which frees the memory when this value is dropped.
    Foreign(Option<Box<dyn Send>>),
}

// SAFETY: the block is plain bytes that any thread may free, and the other fields are `Send`.
unsafe impl Send for Record {}
// SAFETY: a foreign owner is touched only in `drop`, and the other fields are `Sync` or an address.
unsafe impl Sync for Record {}

impl Record {
    /// The handle that made the allocation, with its allocators.
    #[inline]
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The stream that the allocation belongs to.
    #[inline]
    pub fn stream(&self) -> &Stream {
        self.stream.as_ref().unwrap_or(self.gpu.stream())
    }

    #[inline]
    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    /// Where the memory lives, and how it was allocated.
    pub fn place(&self) -> Place {
        match self.origin {
            Origin::Foreign(_) => {
                place(self.kind, self.gpu.ordinal()).with_strategy(Strategy::Foreign)
            }
            _ => self.gpu.allocator_of(self.kind).place(),
        }
    }

    /// The addresses that may be read. Unless the memory is foreign, both ends are multiples of 16.
    #[inline]
    pub fn bounds(&self) -> Range<usize> {
        self.block.addr().get()..self.block.addr().get() + self.bytes
    }

    /// Blocks until the work that conflicts with `access` has finished, and then
    /// [confirms](Self::confirm) the values. It holds no lock meanwhile.
    pub fn wait(&self, op: &'static str, access: Access) -> Result<()> {
        Capture::forbid(op)?;
        let mut history = lock(&self.history);
        let pending: SmallVec<[Mark<Stream>; 4]> =
            history.users.conflicts(access).filter(|mark| mark.is_pending()).cloned().collect();
        let doubts = history.doubts.open().clone();
        drop(history);
        pending.iter().try_for_each(|mark| mark.precede(None)).during(op)?;
        doubts.confirm(op)
    }

    /// Fails if the values depend on work that went wrong, and blocks until that is known. Whatever
    /// lets them leave the library calls this.
    pub fn confirm(&self, op: &'static str) -> Result<()> {
        let doubts = lock(&self.history).doubts.open().clone();
        doubts.confirm(op)
    }

    /// Notes that the values depend on a step that may go wrong.
    pub fn note_doubt(&self, doubt: &Doubt) {
        lock(&self.history).doubts.add(doubt);
    }
}

impl Drop for Record {
    #[inline]
    fn drop(&mut self) {
        let users = &self.history.get_mut().unwrap_or_else(PoisonError::into_inner).users;
        let stream = match self.origin {
            Origin::Empty => return,
            Origin::Foreign(_) => None,
            Origin::Allocator if self.kind == MemoryKind::Device => {
                let own = self.stream.as_ref().unwrap_or(self.gpu.stream());
                users.last().filter(|last| last.ordinal() == own.ordinal()).or(Some(own))
            }
            // Idle host memory goes back with no stream, so that its next user need not wait.
            Origin::Allocator => users.last(),
        };
        let safe = users.conflicts(Access::Write).all(|mark| mark.precede_free(stream));
        match &mut self.origin {
            Origin::Foreign(owner) if !safe => std::mem::forget(owner.take()),
            Origin::Foreign(owner) => {
                let _bound = self.gpu.context().bind();
                drop(owner.take());
            }
            // SAFETY: this allocator gave the block, no view of it is left, and the stream has
            // just been put after all its uses.
            Origin::Allocator if safe => unsafe {
                self.gpu.allocator_of(self.kind).free(self.block, self.bytes, stream);
            },
            _ => {}
        }
    }
}

/// What a view of device, pinned or mapped memory carries: the address of its allocation's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Handle(Option<NonNull<Record>>);

// SAFETY: a handle stands for a `&Record`, and a record is `Sync`.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Handle {
    /// The handle of memory that has no record: ordinary host memory, or an empty buffer.
    pub(crate) const UNTRACKED: Self = Self(None);

    #[inline]
    pub(super) fn of(record: &Arc<Record>) -> Self {
        Self(NonNull::new(Arc::as_ptr(record).cast_mut()))
    }

    /// The record, if there is one.
    ///
    /// # Safety
    ///
    /// The allocation is alive for `'a`.
    #[inline]
    pub(crate) unsafe fn record<'a>(self) -> Option<&'a Record> {
        // SAFETY: the allocation holds the record.
        self.0.map(|record| unsafe { record.as_ref() })
    }

    /// Keeps the memory from being freed. It gives no right to read or write it.
    ///
    /// # Safety
    ///
    /// The allocation is alive.
    pub(crate) unsafe fn retain(self) -> Option<Arc<Record>> {
        // SAFETY: the pointer is from `Arc::as_ptr`, and the allocation still holds that `Arc`.
        self.0.map(|record| unsafe {
            Arc::increment_strong_count(record.as_ptr());
            Arc::from_raw(record.as_ptr())
        })
    }
}

/// Owned device, pinned or mapped memory. It is freed in stream order.
pub struct Allocation {
    address: NonNull<u8>,
    record: Option<Arc<Record>>,
}

// SAFETY: the address is of plain bytes that the record owns, and the record is `Send` and `Sync`.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// No bytes, and no GPU.
    pub(crate) const fn detached(layout: Layout) -> Self {
        Self { address: layout.dangling_ptr(), record: None }
    }

    /// Uninitialised memory from the allocator that `gpu` has for `kind`. The host may use pinned
    /// and mapped memory at once.
    #[inline]
    pub(super) fn new(
        op: &'static str,
        gpu: &Gpu,
        stream: &Stream,
        kind: MemoryKind,
        layout: Layout,
    ) -> Result<Self> {
        let (mut block, mut bytes, mut origin) = (layout.dangling_ptr(), 0, Origin::Empty);
        let order = (kind == MemoryKind::Device && layout.size() != 0).then_some(stream);
        if layout.size() != 0 {
            // A layout's size and alignment add up to at most 2^63, so this does not overflow.
            bytes = layout.size().next_multiple_of(WORD) + layout.align().saturating_sub(ALIGN);
            let allocated = gpu.allocator_of(kind).allocate(bytes, order);
            block = allocated.map_err(|error| restated(error, op, layout.size()))?;
            origin = Origin::Allocator;
        }
        let padding = block.addr().get().wrapping_neg() & (layout.align() - 1);
        let history = History::new(order);
        let (stream, gpu) = ((stream != gpu.stream()).then(|| stream.clone()), gpu.clone());
        Ok(Self {
            address: block.map_addr(|address| address.saturating_add(padding)),
            record: Some(Arc::new(Record { history, block, bytes, kind, origin, stream, gpu })),
        })
    }

    /// Memory of other code: the bytes of `span` around `address`. `owner` is dropped once the
    /// recorded work has finished.
    ///
    /// # Safety
    ///
    /// The bytes are memory of this kind on this GPU, and are valid as long as `owner` lives.
    /// Other work on them is ordered before the present end of `stream`.
    pub(crate) unsafe fn foreign(
        gpu: &Gpu,
        stream: &Stream,
        kind: MemoryKind,
        address: NonNull<u8>,
        span: Range<isize>,
        owner: Box<dyn Send>,
    ) -> Self {
        let block = NonNull::new(address.as_ptr().wrapping_offset(span.start)).unwrap_or(address);
        let (history, origin) = (History::new(Some(stream)), Origin::Foreign(Some(owner)));
        let (stream, gpu) = ((stream != gpu.stream()).then(|| stream.clone()), gpu.clone());
        let record = Record { history, block, bytes: span.len(), kind, origin, stream, gpu };
        Self { address, record: Some(Arc::new(record)) }
    }

    /// A new owner for all of a block that has lost its own.
    pub(super) fn whole(record: Arc<Record>) -> Self {
        Self { address: record.block, record: Some(record) }
    }

    pub(super) fn shared_record(&self) -> Option<&Arc<Record>> {
        self.record.as_ref()
    }

    #[inline]
    pub(crate) fn address(&self) -> NonNull<u8> {
        self.address
    }

    #[inline]
    pub(crate) fn handle(&self) -> Handle {
        self.record.as_ref().map_or(Handle::UNTRACKED, Handle::of)
    }

    #[inline]
    pub(crate) fn record(&self) -> Option<&Record> {
        self.record.as_deref()
    }
}
