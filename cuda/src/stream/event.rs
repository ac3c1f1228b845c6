//! Points in a stream.

use std::fmt;
use std::time::Duration;

use tenspan::Result;

use crate::driver::{DriverResult, EventHandle, StreamHandle};
use crate::error::During;

/// A point in a stream's work, from [`Stream::record`](crate::Stream::record).
///
/// Tensors need no events: these are for timing, and for ordering work that tenspan cannot see.
///
/// ```no_run
/// # let gpu = tenspan_cuda::Gpu::open(0)?;
/// let start = gpu.stream().record()?;
/// // ... queue work ...
/// let elapsed = gpu.stream().record()?.since(&start)?;
/// # Ok::<(), tenspan::Error>(())
/// ```
pub struct Event(EventHandle);

impl Event {
    pub(super) fn record(stream: &StreamHandle) -> DriverResult<Self> {
        let event = EventHandle::new(stream.context(), true)?;
        event.record(stream)?;
        Ok(Self(event))
    }

    pub(super) fn handle(&self) -> &EventHandle {
        &self.0
    }

    /// Blocks until the work before this point has finished.
    pub fn synchronize(&self) -> Result<()> {
        super::forbid_capture("synchronize")?;
        self.0.synchronize().during("synchronize")
    }

    /// Whether the work before this point has finished.
    pub fn is_done(&self) -> Result<bool> {
        self.0.is_done().during("is_done")
    }

    /// Waits for both events, and gives the GPU's time from `start` to this one, or zero if this
    /// one came first.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        start.synchronize()?;
        self.synchronize()?;
        let milliseconds = self.0.milliseconds_since(&start.0).during("since")?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
