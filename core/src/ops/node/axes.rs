//! Nodes that change which index a value is at.

use crate::layout::Geometry;
use crate::ops::lower::{AxisMap, Lowering, Node};
use crate::shape::MAX_RANK;
use crate::{Extents, Memory, Result};

/// Axis `i` is the source's axis `order[i]`. `order` holds each of the source's axes once.
#[derive(Clone, Copy)]
pub struct Permuted<N> {
    pub(in crate::ops) source: N,
    pub(in crate::ops) order: Extents,
}

/// The source, repeated by NumPy's rule.
#[derive(Clone, Copy)]
pub struct Stretched<N> {
    pub(in crate::ops) source: N,
    pub(in crate::ops) extents: Extents,
}

macro_rules! same_values {
    () => {
        type Element = N::Element;
        type Memory = N::Memory;
        const INPUTS: usize = N::INPUTS;
        const IN_PLACE: bool = N::IN_PLACE;
        const IS_COPY: bool = N::IS_COPY;
        const ROUNDED: bool = N::ROUNDED;

        #[inline(always)]
        unsafe fn get(&self, runs: &[*const u8], at: usize) -> N::Element {
            // SAFETY: the inputs are the source's.
            unsafe { self.source.get(runs, at) }
        }

        #[inline(always)]
        unsafe fn get_unrounded(&self, runs: &[*const u8], at: usize) -> f32 {
            // SAFETY: as in `get`.
            unsafe { self.source.get_unrounded(runs, at) }
        }
    };
}

// SAFETY: the source's program, with each of its axes mapped to the axis that has its extent.
unsafe impl<N: Node> Node for Permuted<N> {
    same_values!();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        let source = self.source.extents()?;
        Ok(Extents::from_fn(source.len(), |axis| source[self.order[axis]]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<N::Memory as Memory>::Handle>) {
        self.source.lower(&axes.permuted(&self.order), to);
    }
}

// SAFETY: the source's program, whose extents are checked to broadcast to these.
unsafe impl<N: Node> Node for Stretched<N> {
    same_values!();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        let source = Geometry::new(self.source.extents()?, [0; MAX_RANK]);
        Ok(source.broadcast("broadcast", self.extents, 1)?.extents)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<<N::Memory as Memory>::Handle>) {
        self.source.lower(axes, to);
    }
}
