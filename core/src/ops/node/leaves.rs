//! Nodes that have no argument.

use core::marker::PhantomData;

use super::{Census, Lowered, Lowering, Node, Reader};
use crate::layout::Region;
use crate::layout::check::{packed_size, same_steps};
use crate::program::{AxisMap, Serial, Source};
use crate::{Element, Extents, Layout, Memory, Result, Shape, View};

/// Reads a view.
pub struct Leaf<'a, T, M: Memory> {
    source: Source<'a, M::Handle>,
    element: PhantomData<&'a T>,
}

// SAFETY: it stands for a shared view of elements.
unsafe impl<T: Element, M: Memory> Send for Leaf<'_, T, M> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element, M: Memory> Sync for Leaf<'_, T, M> {}

impl<'a, T: Element, M: Memory> Leaf<'a, T, M> {
    #[inline(always)]
    pub fn new<S: Shape, L: Layout>(view: View<'a, T, S, L, M>) -> Self {
        Self { source: Source::of(view), element: PhantomData }
    }

    /// The same for a rank that is known only at run time.
    ///
    /// # Panics
    ///
    /// Unless the source holds `T`.
    #[cfg(feature = "alloc")]
    pub fn erased(source: Source<'a, M::Handle>) -> Self {
        assert_eq!(source.dtype, T::DTYPE);
        Self { source, element: PhantomData }
    }
}

/// Reads the destination of an `update`, which checks that it is its own.
pub struct Own<'a, T, M: Memory>(pub(in crate::ops) Leaf<'a, T, M>);

/// The same value everywhere.
pub struct Constant<T, M>(T, Serial, PhantomData<M>);

impl<T, M> Constant<T, M> {
    #[inline(always)]
    pub fn new(value: T, serial: Serial) -> Self {
        Self(value, serial, PhantomData)
    }
}

/// The row-major position of each index of a shape.
pub struct Counter<M>(pub(in crate::ops) Extents, pub(in crate::ops) PhantomData<M>);

// A derive would ask that the memory be `Copy`.
macro_rules! copies {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Clone for $ty {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($generics)*> Copy for $ty {}
    )*};
}

copies! {
    [T, M: Memory] Leaf<'_, T, M>;
    [T, M: Memory] Own<'_, T, M>;
    [T: Copy, M] Constant<T, M>;
    [M] Counter<M>;
}

macro_rules! readers {
    ($($Node:ident, $in_place:literal, |$this:ident| $source:expr;)*) => {$(
        // SAFETY: the one input is a borrowed view of `T`, whose extents of 1 get a stride of zero.
        unsafe impl<T: Element, M: Memory> Node for $Node<'_, T, M> {
            type Element = T;
            type Memory = M;
            const CENSUS: Census = Census { in_place: $in_place, ..Census::of::<T>(1) };
            const IS_COPY: bool = !$in_place;
            const IS_VIEW: bool = !$in_place;

            #[inline(always)]
            fn region(&$this) -> &Region<M::Handle> {
                &$source
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn extents(&$this) -> Result<Extents> {
                Ok($source.extents)
            }

            #[inline(always)]
            fn lower<'a, const LOOPS: bool>(
                &'a $this,
                axes: &AxisMap,
                to: &mut Lowering<'a, '_, M::Handle>,
            ) -> Lowered {
                to.tensor(&$source, $in_place, axes)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn updates_only(&$this, target: &Region<M::Handle>) -> bool {
                let own = &$source;
                !$in_place
                    || own.address == target.address
                        && own.dtype.size() == target.dtype.size()
                        && own.extents == target.extents
                        && same_steps(&own.extents, &own.strides, &target.strides)
            }

            #[inline(always)]
            unsafe fn value<R: Reader>(&$this, reader: R) -> T {
                // SAFETY: the caller's promise.
                unsafe { reader.read(&$source) }
            }
        }
    )*};
}

readers! {
    Leaf, false, |self| self.source;
    Own, true, |self| self.0.source;
}

// SAFETY: it has no input, and adds one `T`.
unsafe impl<T: Element, M: Memory> Node for Constant<T, M> {
    type Element = T;
    type Memory = M;
    const CENSUS: Census = Census::of::<T>(0);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        Ok(Extents::default())
    }

    #[inline(always)]
    fn lower<'a, const LOOPS: bool>(
        &'a self,
        _: &AxisMap,
        to: &mut Lowering<'a, '_, M::Handle>,
    ) -> Lowered {
        to.constant(&self.0, self.1)
    }

    #[inline(always)]
    fn updates_only(&self, _: &Region<M::Handle>) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn value<R: Reader>(&self, _: R) -> T {
        self.0
    }
}

// SAFETY: it adds one counter, and reads it as a `u64`.
unsafe impl<M: Memory> Node for Counter<M> {
    type Element = u64;
    type Memory = M;
    const CENSUS: Census = Census::of::<u64>(1);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extents(&self) -> Result<Extents> {
        packed_size("arange", self.0, 1)?;
        Ok(self.0)
    }

    fn lower<'a, const LOOPS: bool>(
        &'a self,
        axes: &AxisMap,
        to: &mut Lowering<'a, '_, M::Handle>,
    ) -> Lowered {
        to.counter(&self.0, axes)
    }

    #[inline(always)]
    fn updates_only(&self, _: &Region<M::Handle>) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn value<R: Reader>(&self, reader: R) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { reader.count(&self.0) }
    }
}
