//! Iterators over the elements and the subviews of a view.

use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ptr::NonNull;

use super::{Access, Found, Raw, Span, Strides};
use crate::layout::{Derived, Geometry, Offsets, Without};
pub use crate::shape::indices::Indices;
use crate::shape::position::{At, number};
use crate::shape::{AxisArg, DimAt, HasAxis, Removed};
use crate::{Layout, Memory, OnHost, Shape};

/// The elements of a host view in row-major order. `R` is `&T` or `&mut T`.
#[derive(Clone, Debug)]
pub struct Iter<R> {
    first: NonNull<u8>,
    offsets: Offsets,
    borrow: PhantomData<R>,
}

// SAFETY: it stands for references to elements, which are `Send` and `Sync`.
unsafe impl<R: Access> Send for Iter<R> {}
// SAFETY: as for `Send`.
unsafe impl<R: Access> Sync for Iter<R> {}

impl<R: Access, S: Shape, L: Layout, M: OnHost> IntoIterator for Span<R, S, L, M> {
    type Item = R;
    type IntoIter = Iter<R>;

    #[inline]
    fn into_iter(self) -> Iter<R> {
        Iter {
            first: self.raw.address,
            offsets: Offsets::new(&self.geometry()),
            borrow: PhantomData,
        }
    }
}

impl<R: Access> Iterator for Iter<R> {
    type Item = R;

    #[inline]
    fn next(&mut self) -> Option<R> {
        // SAFETY: each offset leads to an element of the consumed view, and comes once.
        self.offsets.next().map(|offset| unsafe { R::element(self.first.offset(offset).cast()) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.offsets.size_hint()
    }

    #[inline]
    fn fold<B, F: FnMut(B, R) -> B>(mut self, mut value: B, mut f: F) -> B {
        while let Some((offset, len, stride)) = self.offsets.next_run() {
            let mut run = |value, stride: isize| {
                (0..len as isize).fold(value, |value, at| {
                    // SAFETY: as in `next`; a run stands for `len` offsets.
                    f(value, unsafe {
                        R::element(self.first.offset(offset).offset(at * stride).cast())
                    })
                })
            };
            // A constant stride lets the loop be vectorised.
            let size = size_of::<R::Element>() as isize;
            value = if stride == size { run(value, size) } else { run(value, stride) };
        }
        value
    }
}

impl<R: Access> ExactSizeIterator for Iter<R> {}
impl<R: Access> FusedIterator for Iter<R> {}

/// Views of shape `S` that together make up a larger one, in any memory.
pub struct Subviews<R, S: Shape, L: Layout, M: Memory> {
    first: Raw<S, L, M>,
    offsets: Offsets,
    borrow: PhantomData<R>,
}

impl<R: Access, S: Shape, L: Layout, M: Memory> Iterator for Subviews<R, S, L, M> {
    type Item = Span<R, S, L, M>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let geometry =
            Geometry { offset: self.offsets.next()?, ..self.first.geometry::<R::Element>() };
        // SAFETY: `split` shared the axes of a view out between `first` and `offsets`, so each
        // offset, which comes once, gives other indices of it.
        Some(unsafe { Span::from_raw(self.first.moved::<R::Element, S, L>(geometry)) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.offsets.size_hint()
    }
}

impl<R: Access, S: Shape, L: Layout, M: Memory> ExactSizeIterator for Subviews<R, S, L, M> {}
impl<R: Access, S: Shape, L: Layout, M: Memory> FusedIterator for Subviews<R, S, L, M> {}

type Slices<R, S, L, M, A, P> = Subviews<
    R,
    Removed<S, <A as AxisArg>::Key, P>,
    Without<L, <R as Access>::Element, S, Found<S, A, P>>,
    M,
>;
type Lanes<R, S, L, M, A, P> = Subviews<
    R,
    (DimAt<S, <A as AxisArg>::Key, P>,),
    Derived<L, (At<Found<S, A, P>, Strides<R, S, L>>,)>,
    M,
>;

impl<R: Access, S: Shape, L: Layout, M: Memory> Span<R, S, L, M> {
    /// The view at each index of `axis`, in order.
    #[inline]
    pub fn axis_iter<A: AxisArg, P>(self, axis: A) -> Slices<R, S, L, M, A, P>
    where
        S: HasAxis<A::Key, P>,
    {
        let (whole, axis) = (self.geometry(), number::<S::At>(axis));
        // SAFETY: the types drop that extent and stride.
        unsafe { self.split(whole.only(axis), whole.without(axis)) }
    }

    /// The one-dimensional view along `axis` at each index of the other axes, in row-major order.
    ///
    /// ```
    /// use tenspan::prelude::*;
    ///
    /// let mut x = Tensor::matrix([[1, 2], [3, 4]]);
    /// for mut column in x.view_mut().lanes(Axis::<0>) {
    ///     column[1] += column[0];
    /// }
    /// assert_eq!(x.as_slice(), [1, 2, 4, 6]);
    /// ```
    #[inline]
    pub fn lanes<A: AxisArg, P>(self, axis: A) -> Lanes<R, S, L, M, A, P>
    where
        S: HasAxis<A::Key, P>,
    {
        let (whole, axis) = (self.geometry(), number::<S::At>(axis));
        // SAFETY: the types keep that extent and stride alone.
        unsafe { self.split(whole.without(axis), whole.only(axis)) }
    }

    /// # Safety
    ///
    /// Each axis of the view is in `outer` or in `inner`, which `S2` and `L2` describe.
    #[inline]
    unsafe fn split<S2: Shape, L2: Layout>(
        self,
        outer: Geometry,
        inner: Geometry,
    ) -> Subviews<R, S2, L2, M> {
        // SAFETY: `inner` has not moved.
        let first = unsafe { self.raw.moved::<R::Element, S2, L2>(inner) };
        Subviews { first, offsets: Offsets::new(&outer), borrow: PhantomData }
    }
}
