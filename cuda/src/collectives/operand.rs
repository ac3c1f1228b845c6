//! A view as NCCL takes it: packed, and of a type that it knows.

use tenspan::backend::{Contents, packed_size, same_steps};
use tenspan::dynamic::{DynView, DynViewMut};
use tenspan::{DType, MemoryKind, Result};

use crate::storage::{Allocation, Device, Queue, Use};
use crate::stream::Access;
use crate::transfer::{self, Side};

/// What a call does with a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Source,
    /// All of it is written, and none is read.
    Target,
    Both,
}

pub(super) struct Operand {
    /// What NCCL gets.
    pub packed: Side,
    role: Role,
    /// The user's view, if `packed` is a copy, and the copy's memory.
    staged: Option<(Side, Allocation)>,
}

impl Operand {
    /// # Safety
    ///
    /// The view is in device memory, and is borrowed as `role` needs for as long as the result lives.
    #[inline]
    pub unsafe fn new(
        op: &'static str,
        queue: Queue<'_>,
        view: &Side,
        role: Role,
        wire: DType,
    ) -> Result<Self> {
        // SAFETY: the borrow keeps the allocation alive.
        if let Some(record) = unsafe { view.handle.record() } {
            queue.gpu.expect_ordinal(op, record.gpu().ordinal())?;
        }
        let steps = transfer::packed(view, view.address, view.handle).strides;
        if wire == view.dtype && same_steps(&view.extents, &view.strides, &steps) {
            return Ok(Self { packed: *view, role, staged: None });
        }
        let (packed, memory) = allocate(op, queue, &Side { dtype: wire, ..*view })?;
        if role != Role::Target {
            // SAFETY: the view is borrowed, and `packed` is new memory of its shape.
            unsafe { convert(op, &packed, view) }?;
        }
        Ok(Self { packed, role, staged: Some((*view, memory)) })
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.packed.count() * self.packed.dtype.size()
    }

    #[inline]
    pub fn usage(&self) -> Use {
        let access = if self.role == Role::Source { Access::Read } else { Access::Write };
        Use { handle: self.packed.handle, access }
    }

    /// Brings what NCCL writes to the view.
    #[inline]
    pub fn write_back(&self, op: &'static str) -> Result<()> {
        match &self.staged {
            // SAFETY: the view is borrowed for writing, and `packed` is other memory of its shape.
            Some((view, _)) if self.role != Role::Source => unsafe {
                convert(op, view, &self.packed)
            },
            _ => Ok(()),
        }
    }
}

/// Uninitialised row-major device memory with the element and extents of `like`.
pub(super) fn allocate(
    op: &'static str,
    queue: Queue<'_>,
    like: &Side,
) -> Result<(Side, Allocation)> {
    packed_size(op, like.extents, like.dtype.size())?;
    let block = transfer::block(op, like)?;
    let memory = queue.allocate(op, MemoryKind::Device, block, Contents::Unset)?;
    Ok((transfer::packed(like, memory.address().as_ptr(), memory.handle()), memory))
}

/// # Safety
///
/// As for [`transfer::copy`], but the sides are in device memory and may hold different numbers.
unsafe fn convert(op: &'static str, target: &Side, source: &Side) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match target.dtype == source.dtype {
            true => transfer::copy(op, target, source),
            false => DynViewMut::<Device>::from_region(*target)
                .assign_cast(DynView::<Device>::from_region(*source)),
        }
    }
}
