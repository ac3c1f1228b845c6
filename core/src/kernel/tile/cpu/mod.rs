//! Tiles on the host, where one is an array. `gpu` has the same names.

mod fold;
mod product;

use core::marker::PhantomData;

pub use product::product;

use super::spread::extent;
use super::window::Window;
use crate::kernel::parameter::Site;
use crate::{Dim, Element, Scalar};

/// A matrix in row-major order, in which a slot is a position.
#[derive(Clone, Copy)]
pub struct Values<T: Scalar, R: Dim, C: Dim>(R::Array<C::Array<T>>);

/// Waits for the block's other threads, of which there are none.
pub fn meet() {}

/// The thread's number in its block.
pub fn thread() -> u32 {
    0
}

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    const EXTENTS: [u32; 2] = [extent::<R>(), extent::<C>()];
    const WIDTH: usize = Self::EXTENTS[1] as usize;

    #[inline(always)]
    fn slice(&self) -> &[T] {
        // SAFETY: nested arrays are their elements, end to end.
        unsafe {
            core::slice::from_raw_parts(
                (&raw const self.0).cast(),
                size_of::<Self>() / size_of::<T>(),
            )
        }
    }

    #[inline(always)]
    fn slice_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `slice`.
        unsafe {
            core::slice::from_raw_parts_mut(
                (&raw mut self.0).cast(),
                size_of::<Self>() / size_of::<T>(),
            )
        }
    }

    #[inline(always)]
    fn index(slot: usize) -> [u32; 2] {
        [(slot / Self::WIDTH) as u32, (slot % Self::WIDTH) as u32]
    }

    #[inline]
    pub fn from_slots(f: impl Fn(usize) -> T) -> Self {
        let mut values = Self(Element::zeroed());
        let (slice, mut slot) = (values.slice_mut(), 0);
        // An iterator would cost a debug build several calls for each element.
        while slot < slice.len() {
            (slice[slot], slot) = (f(slot), slot + 1);
        }
        values
    }

    #[inline]
    pub fn from_fn(f: impl Fn([u32; 2]) -> T) -> Self {
        Self::from_slots(
            #[inline(always)]
            |slot| f(Self::index(slot)),
        )
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> T {
        assert!(slot < const { size_of::<Self>() / size_of::<T>() });
        // SAFETY: as for `slice`, and the slot is checked.
        unsafe { *(&raw const self.0).cast::<T>().add(slot) }
    }

    /// An axis of extent 1 takes any index.
    #[inline(always)]
    fn at(&self, [row, column]: [u32; 2]) -> T {
        self.get(((row % Self::EXTENTS[0]) * Self::EXTENTS[1] + column % Self::EXTENTS[1]) as usize)
    }

    pub fn first(self) -> T {
        self.get(0)
    }

    #[inline]
    pub fn stretched<R2: Dim, C2: Dim>(self) -> Values<T, R2, C2> {
        if const { Self::EXTENTS[0] == extent::<R2>() && Self::EXTENTS[1] == extent::<C2>() } {
            let mut same = Values(Element::zeroed());
            same.slice_mut().copy_from_slice(self.slice());
            return same;
        }
        Values::from_fn(
            #[inline(always)]
            |index| self.at(index),
        )
    }

    #[inline]
    pub fn turned<R2: Dim, C2: Dim>(self) -> Values<T, R2, C2> {
        Values::from_fn(
            #[inline(always)]
            |[row, column]| self.at([column, row]),
        )
    }

    pub fn for_each(self, f: impl Fn([u32; 2], T)) {
        self.slice().iter().enumerate().for_each(|(slot, &value)| f(Self::index(slot), value));
    }

    /// Calls `f` with each slot that lies inside the tensor, and its address.
    #[inline(always)]
    fn for_each_inside(window: Window<T>, mut f: impl FnMut(usize, *mut T)) {
        let ([top, left], [rows, columns]) = (window.start, window.len);
        for row in top..top + rows {
            let (first, mut at) =
                (row as usize * Self::WIDTH + left as usize, window.at([row, left]));
            for slot in first..first + columns as usize {
                f(slot, at);
                at = at.wrapping_byte_offset(window.plane.strides[1]);
            }
        }
    }

    /// # Safety
    ///
    /// The window is that of a tile of this shape, and its elements can be read.
    #[inline]
    pub unsafe fn load(window: Window<T>, padding: T) -> Self {
        let mut values = Self::from_slots(|_| padding);
        let slice = values.slice_mut();
        // SAFETY: the caller's promise.
        Self::for_each_inside(window, |slot, at| slice[slot] = unsafe { *at });
        values
    }

    /// # Safety
    ///
    /// The window is that of a tile of this shape, and its elements can be written.
    #[inline]
    pub unsafe fn store(self, window: Window<T>) {
        // SAFETY: the caller's promise.
        Self::for_each_inside(window, |slot, at| unsafe { *at = self.get(slot) });
    }
}

/// The room of a `Prefetched`, which the host does not need.
pub struct Buffers<'k, T, R, C>(PhantomData<(&'k core::cell::Cell<()>, T, R, C)>);

impl<'k, T: Scalar, R: Dim, C: Dim> Buffers<'k, T, R, C> {
    /// # Safety
    ///
    /// None on the host.
    pub unsafe fn new(_: usize, _: &Site<'k>) -> Self {
        Self(PhantomData)
    }

    /// # Safety
    ///
    /// As for [`Values::load`].
    pub unsafe fn load(
        &mut self,
        window: Window<T>,
        _: bool,
        _: Window<T>,
    ) -> Resident<T, R, C, false> {
        // SAFETY: the caller's promise.
        Resident(unsafe { Values::load(window, T::zeroed()) })
    }
}

/// A tile that a GPU would hold in shared memory.
#[derive(Clone, Copy)]
pub struct Resident<T: Scalar, R: Dim, C: Dim, const IS_TURNED: bool>(Values<T, R, C>);

impl<T: Scalar, R: Dim, C: Dim, const IS_TURNED: bool> Resident<T, R, C, IS_TURNED> {
    pub fn transposed(self) -> Resident<T, C, R, true> {
        Resident(self.0.turned())
    }

    pub fn values(self) -> Values<T, R, C> {
        self.0
    }

    pub fn add_product<M: Dim, K: Dim>(self, left: Values<T, M, K>, sums: &mut Values<f32, M, C>) {
        self.0.add_product(left, sums);
    }
}
