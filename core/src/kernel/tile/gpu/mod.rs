//! Tiles on a GPU, where each thread holds its share in registers. `cpu` has the same names.
//!
//! The code here may assume that it is *in step*: all `THREADS` threads of the block make the same
//! calls, with the same arguments but for their own slots. The parent module says why. Every index
//! into an array is a constant once it is inlined, which is what keeps tiles in registers.

mod fetch;
mod fold;
mod global;
mod instructions;
mod pipeline;
mod prefetch;
mod product;
mod shared;
mod slots;
mod squares;
mod warpgroup;
mod words;

pub use instructions::{meet, shuffle_xor, thread};
pub use pipeline::product;
pub use prefetch::{Buffers, Resident, finish_copies};

use self::shared::{Packed, SharedTile};
use self::slots::{Of, Slots, Spreading};
use crate::kernel::unroll::unrolled;
use crate::{Dim, Scalar};

/// A matrix, as one thread's share of it.
#[derive(Clone, Copy)]
pub struct Values<T: Scalar, R: Dim, C: Dim>(Slots<T, Of<R, C>>);

/// The index of the element in one of this thread's slots.
#[inline(always)]
fn index<X: Spreading>(slot: usize) -> [u32; 2] {
    let ([row, column], [down, right]) = (X::SPREAD.of_thread(thread()), X::SPREAD.of_slot(slot));
    [row + down, column + right]
}

/// Whether no thread of a lower number has the same elements.
#[inline(always)]
fn is_first_holder<X: Spreading>() -> bool {
    thread() & const { X::SPREAD.idle_bits() } == 0
}

/// The same values under another spread, whose extents may be greater where these are 1.
#[inline(always)]
fn respread<T: Scalar, From: Spreading, To: Spreading>(slots: &Slots<T, From>) -> Slots<T, To> {
    if const { From::SPREAD.serves(To::SPREAD) } {
        Slots::from_fn(
            #[inline(always)]
            |slot| slots.get(From::SPREAD.join(To::SPREAD.split(slot))),
        )
    } else {
        SharedTile::<T, Packed<T, From>>::exchange(slots).read()
    }
}

impl<T: Scalar, R: Dim, C: Dim> Values<T, R, C> {
    #[inline(always)]
    pub fn from_slots(f: impl Fn(usize) -> T) -> Self {
        Self(Slots::from_fn(f))
    }

    #[inline(always)]
    pub fn from_fn(f: impl Fn([u32; 2]) -> T) -> Self {
        Self::from_slots(
            #[inline(always)]
            |slot| f(index::<Of<R, C>>(slot)),
        )
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> T {
        self.0.get(slot)
    }

    /// The one value. Every thread has a copy, but a closure made each, so all take the first thread's.
    #[inline(always)]
    pub fn first(self) -> T {
        SharedTile::<T, Packed<T, Of<R, C>>>::exchange(&self.0).get([0, 0])
    }

    #[inline(always)]
    pub fn stretched<R2: Dim, C2: Dim>(self) -> Values<T, R2, C2> {
        Values(respread(&self.0))
    }

    #[inline(always)]
    pub fn turned<R2: Dim, C2: Dim>(self) -> Values<T, R2, C2> {
        Values(SharedTile::<T, Packed<T, Of<R, C>>>::exchange(&self.0).turned().read())
    }

    /// Calls `f` once in the block for each element.
    #[inline(always)]
    pub fn for_each(self, f: impl Fn([u32; 2], T)) {
        if is_first_holder::<Of<R, C>>() {
            unrolled!(slot < Of::<R, C>::SLOTS => f(index::<Of<R, C>>(slot), self.get(slot)));
        }
    }
}
