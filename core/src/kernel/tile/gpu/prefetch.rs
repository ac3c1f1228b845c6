//! The two buffers of a `Prefetched`.

use core::cell::Cell;
use core::marker::PhantomData;

use super::Values;
use super::instructions::{Room, await_copies, end_copy_group, meet, publish, shared_end};
use super::shared::{Format, Formatted, Packed, SharedTile};
use super::slots::Of;
use crate::kernel::parameter::Site;
use crate::kernel::tile::prefetched::BUFFER_ALIGN;
use crate::kernel::tile::window::Window;
use crate::{Dim, Scalar};

/// The block reads one buffer while the other is filled.
pub struct Buffers<'k, T, R, C> {
    /// The address of the one that is filled, and of the other.
    addresses: [u32; 2],
    /// How many groups of copies all parameters have started, and how many they had after this one's last.
    started: &'k Cell<u32>,
    own: u32,
    types: PhantomData<(T, R, C)>,
}

impl<'k, T: Scalar, R: Dim, C: Dim> Buffers<'k, T, R, C> {
    /// # Safety
    ///
    /// Two buffers start so many bytes before the end of shared memory, and nothing else uses them.
    #[inline(always)]
    pub unsafe fn new(back: usize, site: &Site<'k>) -> Self {
        let first = shared_end() - back as u32;
        let second = first + Packed::<T, Of<R, C>>::BYTES.next_multiple_of(BUFFER_ALIGN as u32);
        Self { addresses: [first, second], started: site.copies, own: 0, types: PhantomData }
    }

    /// The tile of `window`, which is on its way if `is_expected`. It starts to fetch `next`.
    ///
    /// # Safety
    ///
    /// Both windows are those of tiles of this shape, and their elements can be read. The result of
    /// the last call is not used again.
    #[inline(always)]
    pub unsafe fn load(
        &mut self,
        window: Window<T>,
        is_expected: bool,
        next: Window<T>,
    ) -> Resident<T, R, C, false> {
        if !is_expected {
            self.await_own();
            meet();
            // SAFETY: the caller's promise, and every thread's copies into this buffer have ended.
            unsafe { self.fetch(window) };
        }
        self.await_own();
        publish();
        let [filled, free] = self.addresses;
        self.addresses = [free, filled];
        // SAFETY: the caller's promise, and every thread had finished with this buffer at the barrier.
        unsafe { self.fetch(next) };
        Resident(filled, PhantomData)
    }

    /// # Safety
    ///
    /// As for [`SharedTile::fetch`].
    #[inline(always)]
    unsafe fn fetch(&mut self, window: Window<T>) {
        // SAFETY: the caller's promise, and that of `new`.
        unsafe { SharedTile::<T, Packed<T, Of<R, C>>>::at(self.addresses[0]).fetch(window) };
        end_copy_group();
        self.own = self.started.get().wrapping_add(1);
        self.started.set(self.own);
    }

    /// Groups end in order, so one that is not counted only makes this wait for more.
    #[inline(always)]
    fn await_own(&self) {
        match self.started.get().wrapping_sub(self.own) {
            0 => await_copies::<0>(),
            1 => await_copies::<1>(),
            _ => await_copies::<2>(),
        }
    }
}

/// Keeps a block from ending while copies into its memory are under way.
#[inline(always)]
pub fn finish_copies(started: &Cell<u32>) {
    if started.get() != 0 {
        await_copies::<0>();
    }
}

/// The address of a buffer that the block has filled, and that no thread writes while this is in use.
#[derive(Clone, Copy)]
pub struct Resident<T, R, C, const IS_TURNED: bool>(u32, PhantomData<(T, R, C)>);

impl<T: Scalar, R: Dim, C: Dim, const IS_TURNED: bool> Resident<T, R, C, IS_TURNED> {
    #[inline(always)]
    pub fn transposed(self) -> Resident<T, C, R, true> {
        Resident(self.0, PhantomData)
    }

    #[inline(always)]
    fn tile(self) -> SharedTile<T, Buffer<T, R, C, IS_TURNED>> {
        // SAFETY: the invariant, and turned or not, this is the format that it was filled in.
        unsafe { SharedTile::at(self.0) }
    }

    #[inline(always)]
    pub fn values(self) -> Values<T, R, C> {
        Values(self.tile().read())
    }

    #[inline(always)]
    pub fn add_product<M: Dim, K: Dim>(self, left: Values<T, M, K>, sums: &mut Values<f32, M, C>) {
        self.tile().add_product(left, sums);
    }
}

#[derive(Clone, Copy)]
struct Buffer<T, R, C, const IS_TURNED: bool>(PhantomData<(T, R, C)>);

impl<T: Scalar, R: Dim, C: Dim, const IS_TURNED: bool> Formatted for Buffer<T, R, C, IS_TURNED> {
    const FORMAT: Format = Format { is_turned: IS_TURNED, ..Packed::<T, Of<R, C>>::FORMAT };
}
