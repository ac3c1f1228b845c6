//! What a back end reads and writes, borrowed, so that it is alive for the whole call.

use core::marker::PhantomData;
use core::ops::Deref;

use crate::layout::{Geometry, Region};
use crate::memory::Contents;
use crate::{Element, Extents, Layout, Memory, Result, Shape, Space, Tensor, View, ViewMut};

/// Initialised elements that nothing writes for `'a`.
#[derive(Clone, Copy)]
pub struct Source<'a, H>(Region<H>, PhantomData<&'a ()>);

/// Elements that are only reached through this value for `'a`. They may be uninitialised.
pub struct Target<'a, H>(Region<H>, Brand<'a>);

/// Proves that every element of the target with the same `'a` is written, or will be before any use.
pub struct Written<'a>(Brand<'a>);

/// Keeps one `'a` from standing in for another.
type Brand<'a> = PhantomData<fn(&'a ()) -> &'a ()>;

impl<H> Deref for Source<'_, H> {
    type Target = Region<H>;

    #[inline(always)]
    fn deref(&self) -> &Region<H> {
        &self.0
    }
}

impl<H> Deref for Target<'_, H> {
    type Target = Region<H>;

    #[inline(always)]
    fn deref(&self) -> &Region<H> {
        &self.0
    }
}

impl<'a, H> Source<'a, H> {
    /// The elements of a view.
    #[inline(always)]
    pub fn of<T: Element, M: Memory<Handle = H>>(
        view: View<'a, T, impl Shape, impl Layout, M>,
    ) -> Self {
        Self(view.region(), PhantomData)
    }

    /// # Safety
    ///
    /// The region has the invariants of a shared view for `'a`. If the result is only given as the
    /// `like` of an allocation, which reads no element, it is enough that the memory is alive.
    #[inline(always)]
    pub unsafe fn new(region: Region<H>) -> Self {
        Self(region, PhantomData)
    }
}

impl<'a, H: Copy> Target<'a, H> {
    /// The elements of a mutable view.
    #[inline(always)]
    pub fn of<T: Element, M: Memory<Handle = H>>(
        view: ViewMut<'a, T, impl Shape, impl Layout, M>,
    ) -> Self {
        Self(view.region(), PhantomData)
    }

    /// # Safety
    ///
    /// The region has the invariants of a mutable view for `'a`, but that it may be uninitialised.
    #[inline(always)]
    pub unsafe fn new(region: Region<H>) -> Self {
        Self(region, PhantomData)
    }

    /// # Panics
    ///
    /// Unless `source` has the same element type and extents.
    #[inline]
    #[track_caller]
    pub fn expect_like<From>(&self, source: &Source<'_, From>) {
        assert!(
            self.dtype == source.dtype && self.extents == source.extents,
            "a copy keeps type and shape"
        );
    }

    /// # Safety
    ///
    /// Every element is written, or that work is ordered before any later use.
    #[inline(always)]
    pub(crate) unsafe fn written(self) -> Written<'a> {
        Written(PhantomData)
    }

    /// Cuts the target along `axis` into parts of these lengths, and gives each to `write` with
    /// what came with its length.
    ///
    /// # Panics
    ///
    /// Unless the lengths add up to the extent of that axis.
    pub(crate) fn in_parts<P>(
        self,
        axis: usize,
        parts: impl Iterator<Item = Result<(usize, P)>>,
        mut write: impl for<'p> FnMut(P, Target<'p, H>) -> Result<Written<'p>>,
    ) -> Result<Written<'a>> {
        let mut start = 0;
        for part in parts {
            let (len, content) = part?;
            let part = self.geometry().slice("join", axis, start..start + len);
            write(content, Target(self.part(part.expect("the part is inside")), PhantomData))?;
            start += len;
        }
        assert_eq!(start, self.extents[axis], "the parts cover the target");
        Ok(Written(PhantomData))
    }

    /// The same elements with other axes of extent 1.
    ///
    /// # Panics
    ///
    /// If the other extents differ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn with_unit_axes(self, extents: Extents) -> Self {
        let (mut strides, mut old) = ([0; crate::MAX_RANK], 0);
        let skip_units = |mut axis: usize| {
            while self.extents.get(axis) == Some(&1) {
                axis += 1;
            }
            axis
        };
        for axis in (0..extents.len()).filter(|&axis| extents[axis] != 1) {
            old = skip_units(old);
            assert_eq!(self.extents[old], extents[axis]);
            strides[axis] = self.strides[old];
            old += 1;
        }
        assert_eq!(skip_units(old), self.extents.len());
        Self(Region { extents, strides, ..self.0 }, PhantomData)
    }
}

/// Makes the outputs that are not zeroed. Nothing can read one before it is proved to be written.
pub struct Unwritten;

impl Unwritten {
    /// A new tensor beside `like`, which `write` fills.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tensor<T: Element, S: Shape, M: Memory>(
        op: &'static str,
        like: Option<Source<'_, M::Handle>>,
        extents: &Extents,
        write: impl for<'t> FnOnce(Target<'t, M::Handle>) -> Result<Written<'t>>,
    ) -> Result<Tensor<T, S, M>> {
        let (like, shape) = (like.map(|like| like.handle), S::checked(op, extents)?);
        // SAFETY: `like` is borrowed. The tensor is dropped unread unless `write` gives its proof.
        let tensor = unsafe { Tensor::allocate(op, like, shape, Contents::Unset) }?;
        write(Target(tensor.region(), PhantomData))?;
        Ok(tensor)
    }

    /// The one value that `write` puts into the memory `M`, beside `like`. On a GPU it waits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn value<T: Element, M: Space>(
        op: &'static str,
        like: Option<Source<'_, M::Handle>>,
        write: impl for<'t> FnOnce(Target<'t, M::Handle>) -> Result<Written<'t>>,
    ) -> Result<T> {
        let (mut value, scalar) = (T::zeroed(), Extents::default());
        let (address, strides) = ((&raw mut value).cast(), Geometry::row_major(scalar, 0).strides);
        let local = Region { address, dtype: T::DTYPE, extents: scalar, strides, handle: () };
        match M::HOST {
            Some(handle) => _ = write(Target(local.with_handle(handle), PhantomData))?,
            None => {
                let remote = Self::tensor::<T, (), M>(op, like, &scalar, write)?;
                M::read(op, &mut Target(local, PhantomData), Source::of(remote.view()))?;
            }
        }
        Ok(value)
    }
}
