//! Tracked allocations, and the one path by which work on them is queued.

mod allocation;
mod capture;
mod flag;
mod gpu;
mod kinds;
mod queue;
mod shelf;

pub(crate) use allocation::Record;
pub use allocation::{Allocation, Handle};
pub(crate) use capture::{Capture, Gate, Touched};
pub use flag::Flag;
pub use gpu::Gpu;
pub use kinds::{AnyMemory, Device, GpuMemory, Mapped, PageLocked, Pinned};
pub(crate) use queue::{Queue, Use};
pub(crate) use shelf::Shelf;
