//! Nodes that change which index a value is at.

use super::{Census, Handle, Lowered, Lowering, Node, Reader};
use crate::layout::{Geometry, Region};
use crate::program::AxisMap;
use crate::shape::MAX_RANK;
use crate::{Extents, Result};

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

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn permuted(source: &Extents, order: &Extents) -> Extents {
    Extents::from_fn(source.len(), |axis| source[order[axis]])
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn stretched(source: Extents, to: Extents) -> Result<Extents> {
    Ok(Geometry::new(source, [0; MAX_RANK]).broadcast("broadcast", to, 1)?.extents)
}

macro_rules! same_values {
    (|$this:ident, $reader:ident| $inner:expr) => {
        type Element = N::Element;
        type Memory = N::Memory;
        const CENSUS: Census = N::CENSUS;
        const IS_COPY: bool = N::IS_COPY;
        const ROUNDED: bool = N::ROUNDED;

        #[inline(always)]
        fn updates_only(&self, target: &Region<Handle<N>>) -> bool {
            self.source.updates_only(target)
        }

        #[inline(always)]
        unsafe fn value<R: Reader>(&$this, $reader: R) -> N::Element {
            // SAFETY: the inputs are the source's, and this reader is at the same element of it.
            unsafe { $this.source.value($inner) }
        }

        #[inline(always)]
        unsafe fn unrounded<R: Reader>(&$this, $reader: R) -> f32 {
            // SAFETY: as in `value`.
            unsafe { $this.source.unrounded($inner) }
        }
    };
}

// SAFETY: the source's program, with each of its axes mapped to the axis that has its extent.
unsafe impl<N: Node> Node for Permuted<N> {
    same_values!(|self, reader| reader.permuted(&self.order));

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        Ok(permuted(&self.source.extents()?, &self.order))
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<N>>,
    ) -> Lowered {
        self.source.lower::<LOOPS>(&axes.permuted(&self.order), to).permuted(&self.order)
    }
}

// SAFETY: the source's program, whose extents are checked to broadcast to these.
unsafe impl<N: Node> Node for Stretched<N> {
    same_values!(|self, reader| reader);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        stretched(self.source.extents()?, self.extents)
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, Handle<N>>,
    ) -> Lowered {
        let source = self.source.lower::<LOOPS>(axes, to);
        to.stretch(&source, &self.extents)
    }
}
