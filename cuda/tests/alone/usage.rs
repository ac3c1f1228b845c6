//! The memory that the process holds.

use tenspan::{MemoryKind, Result};
use tenspan_cuda::Gpu;

pub const MIB: usize = 1 << 20;

/// In MiB.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// The resident set.
    pub host: f64,
    /// What the pinned and mapped arenas hold.
    pub locked: f64,
    /// What the driver reports as taken.
    pub device: f64,
}

impl Usage {
    pub fn of(gpu: &Gpu) -> Result<Self> {
        gpu.synchronize()?;
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        let kib: usize = resident.trim_end_matches("kB").trim().parse().unwrap();
        let reserved = |kind| gpu.allocator(kind).unwrap().stats().reserved;
        let locked = reserved(MemoryKind::Pinned) + reserved(MemoryKind::Mapped);
        let device = gpu.total_memory() - gpu.free_memory()?;
        let [host, locked, device] = [kib << 10, locked, device].map(|it| it as f64 / MIB as f64);
        Ok(Self { host, locked, device })
    }

    /// Fails if the process has grown by more than `bound` since `self`.
    #[track_caller]
    pub fn assert_growth_within(self, gpu: &Gpu, bound: Self) {
        let now = Self::of(gpu).unwrap();
        let (host, locked, device) =
            (now.host - self.host, now.locked - self.locked, now.device - self.device);
        eprintln!("grew by {host:.1} MiB on the host, {locked:.1} locked, {device:.1} on the GPU");
        assert!(
            host <= bound.host && locked <= bound.locked && device <= bound.device,
            "{bound:?}"
        );
    }
}
