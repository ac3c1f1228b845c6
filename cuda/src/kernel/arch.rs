//! Compute capabilities.

use super::KernelError;
use crate::storage::Gpu;

/// A compute capability, as its two digits run together: 90 for 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Arch(pub u32);

impl Arch {
    /// The oldest that tenspan is written for.
    pub const OLDEST: Self = Self(75);

    pub fn of(gpu: &Gpu) -> Self {
        let (major, minor) = gpu.compute_capability();
        Self(10 * major + minor)
    }

    /// From a name such as `sm_90a` or `compute_80`.
    pub fn parse(name: &str) -> Option<Self> {
        name.split_once('_')?.1.trim_end_matches(char::is_alphabetic).parse().ok().map(Self)
    }

    /// What PTX is written for.
    pub fn of_ptx(text: &[u8]) -> Option<Self> {
        let mut lines = str::from_utf8(text).ok()?.lines();
        let targets = lines.find_map(|line| line.trim_start().strip_prefix(".target"))?;
        targets.split([' ', '\t', ',']).find_map(Self::parse)
    }

    pub fn major(self) -> u32 {
        self.0 / 10
    }

    /// Fails if this GPU is older than `what` needs.
    pub fn expect_at_least(self, needed: Self, what: &str) -> Result<(), KernelError> {
        if self >= needed {
            return Ok(());
        }
        let [needed, actual] = [needed, self].map(|arch| (arch.major(), arch.0 % 10));
        Err(KernelError::OldGpu { what: what.to_owned(), needed, actual })
    }
}
