//! What the compiler knows about a kernel's parameters, and which of them go together.

use super::signature::Signature;
use crate::shape::{Extents, MAX_RANK, Outline, Shape};

/// What the compiler knows about a parameter, or about a list of them.
#[derive(Clone, Copy)]
pub struct Role {
    pub(super) signature: Signature,
    /// The shape whose indices it shares out among the threads or the blocks.
    pub(super) domain: Option<Outline>,
    /// How that shape is cut into tiles.
    pub(super) tile: Option<Tiling>,
    /// Whether it is sound only by the promise of an `unsafe` launch.
    pub(super) is_unsafe: bool,
    /// Whether threads can learn different values from it.
    pub(super) is_per_thread: bool,
    /// Whether it is sound only if all threads of a block run the body in step.
    pub(super) is_per_block: bool,
    /// Whether it has state between a thread's indices.
    pub(super) sums: bool,
    /// Why no kernel may take it.
    pub(super) refusal: Option<&'static str>,
}

/// The size of a tile on each axis of a domain.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub(super) steps: [usize; MAX_RANK],
    /// Whether the last two axes are both cut, as those of a product are.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    pub(super) is_banded: bool,
}

impl Tiling {
    /// The number of tiles along each axis.
    #[inline(always)]
    pub fn counts(&self, domain: Extents) -> Extents {
        Extents::from_fn(domain.len(), |axis| domain[axis].div_ceil(self.steps[axis]))
    }

    const fn agrees(&self, other: &Self) -> bool {
        let mut axis = 0;
        while axis < MAX_RANK && self.steps[axis] == other.steps[axis] {
            axis += 1;
        }
        axis == MAX_RANK
    }
}

impl Role {
    pub(super) const fn plain(signature: Signature) -> Self {
        Self {
            signature,
            domain: None,
            tile: None,
            is_unsafe: false,
            is_per_thread: false,
            is_per_block: false,
            sums: false,
            refusal: None,
        }
    }

    pub(super) const fn per_thread(signature: Signature) -> Self {
        Self { is_per_thread: true, ..Self::plain(signature) }
    }

    pub(super) const fn per_block(signature: Signature) -> Self {
        Self { is_per_block: true, ..Self::plain(signature) }
    }

    pub(super) const fn over<S: Shape>(signature: Signature) -> Self {
        Self { domain: Some(S::OUTLINE), ..Self::per_thread(signature) }
    }

    pub(super) const fn for_grid(signature: Signature) -> Self {
        Self { is_unsafe: true, ..Self::per_thread(signature) }
    }

    /// The role of both.
    pub(super) const fn and(self, rest: Self) -> Self {
        Self {
            signature: self.signature.and(rest.signature),
            domain: match (self.domain, rest.domain) {
                (Some(first), Some(rest)) => Some(first.or(&rest)),
                (domain, None) | (None, domain) => domain,
            },
            tile: if self.tile.is_some() { self.tile } else { rest.tile },
            is_unsafe: self.is_unsafe || rest.is_unsafe,
            is_per_thread: self.is_per_thread || rest.is_per_thread,
            is_per_block: self.is_per_block || rest.is_per_block,
            sums: self.sums || rest.sums,
            refusal: match (self.refusal, rest.refusal, self.tile, rest.tile) {
                (Some(refusal), ..) | (_, Some(refusal), ..) => Some(refusal),
                (.., Some(first), Some(rest)) if !first.agrees(&rest) => Some(
                    "the tiles of a kernel's parameters must be equal, but for an axis that they \
                     span: `InRows` of [8, 256] goes with `OutTile` of [8], and of [256] with [1]; \
                     take an input of another shape as a `View`",
                ),
                _ => None,
            },
        }
    }

    /// Why no kernel, or none that is so declared, takes these parameters.
    pub(super) const fn objection(&self, is_unsafe: bool) -> Option<&'static str> {
        Some(if let Some(refusal) = self.refusal {
            refusal
        } else if self.is_per_block && (is_unsafe || self.is_per_thread) {
            "a tile kernel is a safe `fn` that takes only elements, `View` and tile parameters, or its \
             threads could part ways; it writes through `OutTile` or `TileAtomics`"
        } else if !is_unsafe && self.is_unsafe {
            "only an `unsafe fn` kernel takes `ViewMut`, `Thread` or `Shared`; a safe one writes \
             through `Slot`, `Row` or `Atomics`"
        } else if self.is_per_block && self.domain.is_none() {
            "a tile kernel takes an `OutTile`, an `InTile` or one of their kin, whose shape says \
             which blocks to run"
        } else if !is_unsafe && self.domain.is_none() {
            "a safe kernel takes a `Slot`, `Row` or `Item`, whose shape says which threads to run"
        } else if is_unsafe && (self.domain.is_some() || self.sums) {
            "an `unsafe fn` kernel runs on the caller's grid, so it takes no `Slot`, `Row`, `Item` \
             or `Total`"
        } else {
            return None;
        })
    }
}
