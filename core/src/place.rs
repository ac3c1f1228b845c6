//! A run-time description of where memory lives.

use core::fmt;

/// Which side can reach a piece of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Ordinary host memory.
    #[default]
    Host,
    /// Page-locked host memory, which a GPU copies to and from asynchronously.
    Pinned,
    /// Page-locked host memory that kernels read and write in place.
    Mapped,
    /// A GPU's own memory.
    Device,
}

impl MemoryKind {
    /// The word for this kind in messages.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Pinned => "pinned",
            Self::Mapped => "mapped",
            Self::Device => "device",
        }
    }

    /// Whether the host can read and write this memory.
    pub const fn is_host_accessible(self) -> bool {
        !matches!(self, Self::Device)
    }
}

/// How an allocator gets its blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// Straight from the system or the driver.
    #[default]
    Direct,
    /// From the driver's stream-ordered pool.
    Pool,
    /// As ranges of larger blocks.
    Arena,
    /// From a fixed set of equal blocks.
    Blocks,
    /// The memory belongs to other code.
    Foreign,
}

/// What a runtime uses the memory for. It only tells descriptors apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Anything.
    #[default]
    General,
    /// Inputs that the host hands to a device.
    Input,
    /// Outputs that a device hands to the host.
    Output,
}

/// Where memory lives and which allocator gives it: a key for maps of allocators.
///
/// Equality, order and hash use every field. [`Place::same_memory`] ignores the allocator.
///
/// ```
/// use tenspan::{Place, Strategy};
///
/// const FRAMES: Place = Place::device(1).with_strategy(Strategy::Arena).named("frames", 2);
/// assert_ne!(FRAMES, Place::device(1));
/// assert!(FRAMES.same_memory(Place::device(1)));
/// assert_eq!(FRAMES.to_string(), "device:1 arena \"frames\"#2");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    kind: MemoryKind,
    gpu: u32,
    strategy: Strategy,
    role: Role,
    name: &'static str,
    id: u32,
}

impl Place {
    /// Ordinary host memory. This is the default.
    pub const HOST: Self = Self::new(MemoryKind::Host, 0);

    const fn new(kind: MemoryKind, gpu: u32) -> Self {
        Self { kind, gpu, strategy: Strategy::Direct, role: Role::General, name: "", id: 0 }
    }

    /// The memory of the GPU with this ordinal.
    pub const fn device(gpu: u32) -> Self {
        Self::new(MemoryKind::Device, gpu)
    }

    /// Host memory that is pinned for the GPU with this ordinal.
    pub const fn pinned(gpu: u32) -> Self {
        Self::new(MemoryKind::Pinned, gpu)
    }

    /// Host memory that is mapped into the GPU with this ordinal.
    pub const fn mapped(gpu: u32) -> Self {
        Self::new(MemoryKind::Mapped, gpu)
    }

    /// The same memory, from an allocator that works in another way.
    pub const fn with_strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// The same memory, for another use.
    pub const fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// The same memory, from the allocator with this name and number.
    pub const fn named(self, name: &'static str, id: u32) -> Self {
        Self { name, id, ..self }
    }

    /// Which side can reach the memory.
    pub const fn kind(self) -> MemoryKind {
        self.kind
    }

    /// The ordinal of the GPU, or `None` for ordinary host memory.
    pub const fn gpu(self) -> Option<u32> {
        if matches!(self.kind, MemoryKind::Host) { None } else { Some(self.gpu) }
    }

    /// How the allocator gets its blocks.
    pub const fn strategy(self) -> Strategy {
        self.strategy
    }

    /// What the memory is used for.
    pub const fn role(self) -> Role {
        self.role
    }

    /// The allocator's name. It is empty unless one was given.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The allocator's number among those of its name.
    pub const fn id(self) -> u32 {
        self.id
    }

    /// Whether both are the same kind of memory of the same GPU, whatever their allocators.
    pub const fn same_memory(self, other: Self) -> bool {
        self.kind as u8 == other.kind as u8 && self.gpu == other.gpu
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        if let Some(gpu) = self.gpu() {
            write!(f, ":{gpu}")?;
        }
        f.write_str(match self.strategy {
            Strategy::Direct => "",
            Strategy::Pool => " pool",
            Strategy::Arena => " arena",
            Strategy::Blocks => " blocks",
            Strategy::Foreign => " foreign",
        })?;
        if !self.name.is_empty() || self.id != 0 {
            write!(f, " {:?}#{}", self.name, self.id)?;
        }
        f.write_str(match self.role {
            Role::General => "",
            Role::Input => " for input",
            Role::Output => " for output",
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashSet};
    use std::string::ToString;

    use super::*;

    #[test]
    fn every_field_tells_places_apart() {
        let base = Place::device(0);
        let places = [
            Place::default(),
            base,
            Place::device(1),
            Place::pinned(0),
            Place::mapped(0),
            base.with_strategy(Strategy::Arena),
            base.with_role(Role::Input),
            base.named("a", 0),
            base.named("a", 1),
        ];
        assert_eq!(HashSet::from(places).len(), places.len());
        assert_eq!(BTreeSet::from(places).len(), places.len());
        assert_eq!(HashSet::from(places.map(|place| place.to_string())).len(), places.len());
        let same = places.map(|place| place.same_memory(base));
        assert_eq!(same, [false, true, false, false, false, true, true, true, true]);
        assert_eq!(Place::default(), Place::HOST);
    }
}
