//! A tile in shared memory.

use core::marker::PhantomData;

use super::instructions::{self, Room, meet, scratch, thread};
use super::is_first_holder;
use super::slots::{Slots, Spreading};
use super::words::{VECTOR, Words};
use crate::Scalar;
use crate::kernel::unroll::unrolled;

/// The widest line of a panel, in bytes, which covers each bank once.
pub const PANEL: u32 = 128;

/// How a matrix lies in shared memory. Its lines are its rows, or its columns if it `is_turned`. Long
/// lines are cut into panels, and within one the vectors of a line are permuted by its number, so that
/// neither rows nor columns meet in one bank. This is what Hopper's tensor cores read.
#[derive(Clone, Copy)]
pub struct Format {
    pub extents: [u32; 2],
    /// The bytes of an element.
    pub size: u32,
    pub is_turned: bool,
}

impl Format {
    pub const fn bytes(self) -> u32 {
        self.extents[0] * self.extents[1] * self.size
    }

    /// An index as a line and a place in it, or the reverse.
    #[inline(always)]
    pub const fn stored(self, [row, column]: [u32; 2]) -> [u32; 2] {
        if self.is_turned { [column, row] } else { [row, column] }
    }

    #[inline(always)]
    pub const fn line_bytes(self) -> u32 {
        self.stored(self.extents)[1] * self.size
    }

    /// The bytes from one line of a panel to the next.
    #[inline(always)]
    pub const fn pitch(self) -> u32 {
        if self.line_bytes() < PANEL { self.line_bytes() } else { PANEL }
    }

    /// Where an element is. An axis takes its index modulo its extent. If two indices have no bit in
    /// common, the offset of their sum is the exclusive or of theirs.
    #[inline(always)]
    pub const fn offset(self, [row, column]: [u32; 2]) -> u32 {
        let [line, at] = self.stored([row % self.extents[0], column % self.extents[1]]);
        let (byte, pitch, lines) = (at * self.size, self.pitch(), self.stored(self.extents)[0]);
        let plain = (byte / pitch * lines + line) * pitch + byte % pitch;
        plain ^ (plain / PANEL * VECTOR as u32) % pitch
    }
}

/// A [`Format`] as a type.
pub trait Formatted: Copy {
    const FORMAT: Format;
}

impl<F: Formatted> Room for F {
    const BYTES: u32 = F::FORMAT.bytes();
}

/// The rows of a tile of `T` with the spread `X`.
#[derive(Clone, Copy)]
pub struct Packed<T, X>(PhantomData<(T, X)>);

impl<T: Scalar, X: Spreading> Formatted for Packed<T, X> {
    const FORMAT: Format =
        Format { extents: X::SPREAD.extents(), size: size_of::<T>() as u32, is_turned: false };
}

/// The same bytes as the transposed matrix.
#[derive(Clone, Copy)]
pub struct Turned<F>(PhantomData<F>);

impl<F: Formatted> Formatted for Turned<F> {
    const FORMAT: Format = {
        let Format { extents: [rows, columns], size, is_turned } = F::FORMAT;
        Format { extents: [columns, rows], size, is_turned: !is_turned }
    };
}

/// A matrix of `T` in shared memory. While the value is read, the block has all of its elements, and
/// no thread writes them.
#[derive(Clone, Copy)]
pub struct SharedTile<T, F> {
    pub address: u32,
    types: PhantomData<(T, F)>,
}

impl<T: Scalar, F: Formatted> SharedTile<T, F> {
    /// # Safety
    ///
    /// The block has room for the format at this multiple of 1,024, and the caller keeps the invariant.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> Self {
        Self { address, types: PhantomData }
    }

    #[inline(always)]
    pub fn turned(self) -> SharedTile<T, Turned<F>> {
        SharedTile { address: self.address, types: PhantomData }
    }

    /// The address of the sum of two indices that have no bit in common. The second is a constant,
    /// most of which then becomes part of the instruction.
    #[inline(always)]
    pub fn locate(self, varying: [u32; 2], fixed: [u32; 2]) -> u32 {
        let (varying, fixed) = (F::FORMAT.offset(varying), F::FORMAT.offset(fixed));
        self.address + (varying ^ fixed % PANEL) + fixed / PANEL * PANEL
    }

    /// Puts a tile in the scratch memory. The result is good until that is used again.
    #[inline(always)]
    pub fn exchange<X: Spreading>(slots: &Slots<T, X>) -> Self {
        meet();
        // SAFETY: the scratch has room, and between the two barriers each element has one writer.
        let tile = unsafe {
            let tile = Self::at(scratch::<F>());
            tile.write(slots);
            tile
        };
        meet();
        tile
    }

    /// How many of a thread's neighbouring slots are neighbours here too.
    const fn run<X: Spreading>() -> usize {
        let (run, most) = (1 << X::SPREAD.0[1].low, VECTOR / size_of::<T>());
        let is_along_lines = !F::FORMAT.is_turned && F::FORMAT.extents[1] > 1;
        if !is_along_lines {
            1
        } else if run < most {
            run
        } else {
            most
        }
    }

    /// # Safety
    ///
    /// The tile has these extents, and no thread uses this memory otherwise until the next barrier.
    #[inline(always)]
    pub unsafe fn write<X: Spreading>(self, slots: &Slots<T, X>) {
        let (run, own) = (const { Self::run::<X>() }, X::SPREAD.of_thread(thread()));
        unrolled!(number < X::SLOTS / Self::run::<X>() => {
            let words = Words::pack(run, #[inline(always)] |at| slots.get(number * run + at));
            let to = self.locate(own, X::SPREAD.of_slot(number * run));
            // SAFETY: a run is aligned and lies inside one vector, and only its first holder writes it.
            unsafe { instructions::store_shared(to, run * size_of::<T>(), is_first_holder::<X>(), words) }
        });
    }

    /// The values under the spread `X`, whose extents may be greater where these are 1.
    #[inline(always)]
    pub fn read<X: Spreading>(self) -> Slots<T, X> {
        let (run, own) = (const { Self::run::<X>() }, X::SPREAD.of_thread(thread()));
        Slots::from_fn(
            #[inline(always)]
            |slot| {
                // The slots of a run make the same load, which the compiler merges.
                let from = self.locate(own, X::SPREAD.of_slot(slot - slot % run));
                // SAFETY: the invariant, and a run is aligned and lies inside one vector.
                unsafe {
                    instructions::load_shared(from, run * size_of::<T>(), true, Words([0; 4]))
                }
                .get(slot % run)
            },
        )
    }

    #[inline(always)]
    pub fn get(self, index: [u32; 2]) -> T {
        let from = self.address + F::FORMAT.offset(index);
        // SAFETY: the invariant, and every offset is that of an element.
        unsafe { instructions::load_shared(from, size_of::<T>(), true, Words([0; 4])) }.get(0)
    }
}

/// The same number, which the compiler then does not know. It keeps a loop from being unrolled.
#[inline(always)]
pub fn hidden(mut number: u32) -> u32 {
    // SAFETY: it is a comment.
    unsafe { core::arch::asm!("// {}", inout(reg32) number, options(nomem, nostack)) };
    number
}
