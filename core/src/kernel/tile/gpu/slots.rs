//! One thread's registers for a tile.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::Dim;
use crate::kernel::tile::spread::{MAX_SLOTS, Spread, extent};
use crate::kernel::unroll::unrolled;

/// A [`Spread`] as a type, since a constant that depends on a generic parameter cannot be one.
pub trait Spreading: Copy {
    const SPREAD: Spread;
    /// Held to the limit, so that the rules give the only error for a tile that is beyond it.
    const SLOTS: usize =
        if Self::SPREAD.slots() < MAX_SLOTS { Self::SPREAD.slots() } else { MAX_SLOTS };
}

/// That of a tile with these extents.
#[derive(Clone, Copy)]
pub struct Of<R, C>(PhantomData<(R, C)>);

impl<R: Dim, C: Dim> Spreading for Of<R, C> {
    const SPREAD: Spread = Spread::of([extent::<R>(), extent::<C>()]);
}

/// What a reduction along an axis leaves.
#[derive(Clone, Copy)]
pub struct Folded<X, const AXIS: usize>(PhantomData<X>);

impl<X: Spreading, const AXIS: usize> Spreading for Folded<X, AXIS> {
    const SPREAD: Spread = X::SPREAD.folded(AXIS);
}

/// The first `X::SLOTS` are initialised. The others cost nothing, and are there because no array can
/// have that length.
#[derive(Clone, Copy)]
pub struct Slots<T: Copy, X>([MaybeUninit<T>; MAX_SLOTS], PhantomData<X>);

impl<T: Copy, X: Spreading> Slots<T, X> {
    #[inline(always)]
    pub fn from_fn(mut f: impl FnMut(usize) -> T) -> Self {
        let mut slots = Self([MaybeUninit::uninit(); MAX_SLOTS], PhantomData);
        unrolled!(slot < X::SLOTS => slots.set(slot, f(slot)));
        slots
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> T {
        assert!(slot < X::SLOTS);
        // SAFETY: `from_fn` has written so many.
        unsafe { self.0[slot].assume_init() }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, value: T) {
        self.0[slot] = MaybeUninit::new(value);
    }
}
