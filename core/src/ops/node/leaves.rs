//! Nodes that have no argument.

use core::marker::PhantomData;

use crate::element::bytes_of;
use crate::layout::{Geometry, Region};
use crate::ops::lower::{AxisMap, Input, Lowering, Node};
use crate::{Element, Extents, Layout, Memory, Result, Shape, View};

/// Reads a view.
pub struct Leaf<'a, T, M: Memory> {
    region: Region<M::Handle>,
    borrow: PhantomData<&'a T>,
}

// SAFETY: it stands for a shared view of elements.
unsafe impl<T: Element, M: Memory> Send for Leaf<'_, T, M> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element, M: Memory> Sync for Leaf<'_, T, M> {}

impl<'a, T: Element, M: Memory> Leaf<'a, T, M> {
    #[inline(always)]
    pub fn new<S: Shape, L: Layout>(view: View<'a, T, S, L, M>) -> Self {
        Self { region: view.region(), borrow: PhantomData }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn input(&self, axes: &AxisMap) -> Input<M::Handle> {
        let Region { address, dtype, extents, strides, handle } = self.region;
        Input { address, dtype, strides: axes.spread(&extents, &strides), handle }
    }
}

/// Reads the destination of an `update`, which checks that it is its own.
pub struct Own<'a, T, M: Memory>(pub(in crate::ops) Leaf<'a, T, M>);

macro_rules! readers {
    ($($Node:ident, $in_place:literal, $report:ident, |$this:ident| $leaf:expr;)*) => {$(
        impl<T, M: Memory> Clone for $Node<'_, T, M> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T, M: Memory> Copy for $Node<'_, T, M> {}

        // SAFETY: the one input is a borrowed view of `T`, whose extents of 1 get a stride of zero.
        unsafe impl<T: Element, M: Memory> Node for $Node<'_, T, M> {
            type Element = T;
            type Memory = M;
            const INPUTS: usize = 1;
            const IN_PLACE: bool = $in_place;
            const IS_COPY: bool = !$in_place;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn extents(&$this) -> Result<Extents> {
                Ok($leaf.region.extents)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn lower(&$this, axes: &AxisMap, to: &mut impl Lowering<M::Handle>) {
                to.$report($leaf.input(axes));
            }

            #[inline(always)]
            unsafe fn get(&self, runs: &[*const u8], at: usize) -> T {
                // SAFETY: the caller's promise.
                unsafe { runs.get_unchecked(0).cast::<T>().add(at).read() }
            }
        }
    )*};
}

readers! {
    Leaf, false, input, |self| self;
    Own, true, destination, |self| self.0;
}

/// The same value everywhere.
pub struct Constant<T, M>(pub(in crate::ops) T, pub(in crate::ops) PhantomData<M>);

impl<T: Copy, M> Clone for Constant<T, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Copy, M> Copy for Constant<T, M> {}

// SAFETY: it has no input, and pushes one `T`.
unsafe impl<T: Element, M: Memory> Node for Constant<T, M> {
    type Element = T;
    type Memory = M;
    const INPUTS: usize = 0;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        Ok(Extents::default())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lower(&self, _: &AxisMap, to: &mut impl Lowering<M::Handle>) {
        to.constant(T::DTYPE, bytes_of(&self.0));
    }

    #[inline(always)]
    unsafe fn get(&self, _: &[*const u8], _: usize) -> T {
        self.0
    }
}

/// The row-major position of each index of a shape.
pub struct Counter<M>(pub(in crate::ops) Extents, pub(in crate::ops) PhantomData<M>);

impl<M> Clone for Counter<M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Counter<M> {}

// SAFETY: it reports one counter, and reads it as a `u64`.
unsafe impl<M: Memory> Node for Counter<M> {
    type Element = u64;
    type Memory = M;
    const INPUTS: usize = 1;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        crate::layout::check::packed_size("arange", self.0, 1)?;
        Ok(self.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lower(&self, axes: &AxisMap, to: &mut impl Lowering<M::Handle>) {
        to.counter(axes.spread(&self.0, &Geometry::row_major(self.0, 1).strides));
    }

    #[inline(always)]
    unsafe fn get(&self, runs: &[*const u8], at: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { runs.get_unchecked(0).cast::<u64>().add(at).read() }
    }
}
