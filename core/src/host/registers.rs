//! Runs a program one step at a time, over a block of values that stays in a cache.
//!
//! A block is some rows. A value that changes along a row gets a wide register, with a place for
//! each element of the block, and gives it up after its last use. Any other value keeps a narrow
//! one, with a place for each row.

use core::mem::MaybeUninit;

use super::TILES;
use super::simd::{LINE, vectorised};
use crate::program::{Id, MAX_VALUES, Op, Program, ValueSet};

/// Which register each live value of a program gets.
pub struct Allotment<'a> {
    pub program: &'a Program<'a, ()>,
    pub live: ValueSet,
    /// The values with wide registers.
    pub along: ValueSet,
    slots: [u16; MAX_VALUES],
    /// The wide registers. The last few hold narrow arguments, spread out.
    wide: usize,
    narrow: usize,
    /// The largest size and alignment of a value.
    size: usize,
    align: usize,
}

impl<'a> Allotment<'a> {
    pub fn new(program: &'a Program<'a, ()>, live: ValueSet, along: ValueSet) -> Self {
        let (mut slots, mut last_use) = ([0; MAX_VALUES], [Id::FIRST; MAX_VALUES]);
        for id in live.iter() {
            program.value(id).args().iter().for_each(|arg| last_use[arg.index()] = id);
        }
        let (mut free, mut wide, mut narrow, mut spare) = (ValueSet::default(), 0, 0, 0);
        let (mut size, mut align) = (1, if TILES { LINE } else { 8 });
        for id in live.iter() {
            let value = program.value(id);
            (size, align) = (size.max(value.dtype.size()), align.max(value.dtype.align()));
            let fresh = |count: &mut usize| core::mem::replace(count, *count + 1);
            slots[id.index()] = match along.contains(id) {
                true => free.take_first().map_or_else(|| fresh(&mut wide), Id::index),
                false => fresh(&mut narrow),
            } as u16;
            let args = value.args().iter();
            if along.contains(id) || matches!(value.op, Op::Fold(_)) {
                spare = spare.max(args.clone().filter(|&&arg| !along.contains(arg)).count());
            }
            for arg in args.filter(|&&arg| along.contains(arg) && last_use[arg.index()] == id) {
                free.insert(Id::new(slots[arg.index()].into()));
            }
        }
        Self { program, live, along, slots, wide: wide + spare, narrow, size, align }
    }

    /// The bytes of all registers for a block of so many rows and elements, or more than any memory.
    pub fn bytes(&self, rows: usize, elements: usize) -> usize {
        self.align + self.wide * self.pitch(elements) + self.narrow * self.pitch(rows)
    }

    /// The most elements in a block of so many rows, whose registers take at most `bytes`.
    pub fn capacity(&self, rows: usize, bytes: usize) -> usize {
        let left = bytes.saturating_sub(self.bytes(rows, 0)) / self.wide.max(1);
        left / self.align * self.align / self.size
    }

    fn pitch(&self, places: usize) -> usize {
        (places * self.size).next_multiple_of(self.align)
    }
}

/// The shape of a block.
#[derive(Clone, Copy)]
pub struct Block {
    pub rows: usize,
    /// The elements of each row.
    pub len: usize,
    /// Whether a row's elements are adjacent in a register. If not, the rows' first elements are.
    pub by_rows: bool,
}

/// The registers of an allotment, in scratch memory.
pub struct Registers<'a> {
    allotment: &'a Allotment<'a>,
    /// The first wide register and the bytes to the next, and the same for the narrow ones.
    banks: [(*mut u8, usize); 2],
    /// Where each value is. An input that is packed already stays where it lies.
    places: [MaybeUninit<*const u8>; MAX_VALUES],
}

impl<'a> Registers<'a> {
    /// For blocks of at most so many rows and elements.
    ///
    /// # Panics
    ///
    /// If they do not fit in `scratch`.
    #[inline(always)]
    pub fn new(
        allotment: &'a Allotment<'a>,
        scratch: &'a mut [MaybeUninit<u8>],
        rows: usize,
        elements: usize,
    ) -> Self {
        assert!(allotment.bytes(rows, elements) <= scratch.len());
        let skip = scratch.as_ptr().addr().wrapping_neg() % allotment.align;
        let (wide, pitch) =
            (scratch.as_mut_ptr().cast::<u8>().wrapping_add(skip), allotment.pitch(elements));
        let banks =
            [(wide, pitch), (wide.wrapping_add(allotment.wide * pitch), allotment.pitch(rows))];
        Self { allotment, banks, places: [const { MaybeUninit::uninit() }; MAX_VALUES] }
    }

    /// The register of a live value, which from now on is where it is.
    #[inline]
    pub fn claim(&mut self, id: Id) -> *mut u8 {
        let (first, pitch) = self.banks[usize::from(!self.allotment.along.contains(id))];
        let register = first.wrapping_add(usize::from(self.allotment.slots[id.index()]) * pitch);
        self.set(id, register);
        register
    }

    /// Notes that a value lies outside its register.
    #[inline]
    pub fn set(&mut self, id: Id, place: *const u8) {
        self.places[id.index()].write(place);
    }

    /// Where a value is.
    ///
    /// # Safety
    ///
    /// It was claimed or set.
    #[inline]
    pub unsafe fn get(&self, id: Id) -> *const u8 {
        // SAFETY: the caller's promise.
        unsafe { self.places[id.index()].assume_init() }
    }

    /// A value at each element of the block. A narrow one goes to the next of the `spares`.
    ///
    /// # Safety
    ///
    /// The value is computed for this block, and is an argument of a wide value or of a fold.
    #[inline]
    pub unsafe fn spread(&self, id: Id, block: Block, spares: &mut usize) -> *const u8 {
        // SAFETY: the allotment has a spare wide register for each such argument.
        unsafe {
            if self.allotment.along.contains(id) {
                return self.get(id);
            }
            *spares += 1;
            let (first, pitch) = self.banks[0];
            let spare = first.add((self.allotment.wide - *spares) * pitch);
            spread(spare, self.get(id), self.allotment.program.value(id).dtype.size(), block);
            spare
        }
    }

    /// Computes a constant or a step for the block, into `out` or else into its register.
    ///
    /// # Safety
    ///
    /// The value is live, and neither an input nor a fold. Its arguments are computed for this
    /// block, which fits the registers. `out` is aligned, has room, and overlaps no argument.
    #[inline]
    pub unsafe fn compute(&mut self, id: Id, block: Block, out: Option<*mut u8>) {
        let (value, is_wide) =
            (self.allotment.program.value(id), self.allotment.along.contains(id));
        let out = out.unwrap_or_else(|| self.claim(id));
        let (mut runs, mut spares) = ([core::ptr::null(); 3], 0);
        // SAFETY: the caller's promise. A value's register is none of its arguments', and its loop
        // was made for its types and its payload.
        unsafe {
            if value.op == Op::Constant {
                let column = Block { rows: 1, len: block.rows, by_rows: true };
                return spread(out, value.address().cast(), value.dtype.size(), column);
            }
            for (run, &arg) in runs.iter_mut().zip(value.args()) {
                *run = if is_wide { self.spread(arg, block, &mut spares) } else { self.get(arg) };
            }
            let len = if is_wide { block.rows * block.len } else { block.rows };
            value.host.expect("a step has a loop")(value.address(), runs.as_ptr(), out, len);
        }
    }
}

/// Repeats each row's one value of `size` bytes for all of its elements.
///
/// # Safety
///
/// `from` holds a value for each row, and `to` has room for the block apart from it.
pub unsafe fn spread(
    to: *mut u8,
    from: *const u8,
    size: usize,
    Block { rows, len, by_rows }: Block,
) {
    // SAFETY: the caller's promise. The words are read and written as unaligned bytes.
    unsafe {
        match (by_rows || rows == 1, size) {
            (true, 1) => fill::<u8>(to, from, rows, len),
            (true, 2) => fill::<u16>(to, from, rows, len),
            (true, 4) => fill::<u32>(to, from, rows, len),
            (true, 8) => fill::<u64>(to, from, rows, len),
            (true, _) => (0..rows * len).for_each(|at| {
                to.add(at * size).copy_from_nonoverlapping(from.add(at / len * size), size)
            }),
            (false, _) => (0..len).for_each(|at| {
                to.add(at * rows * size).copy_from_nonoverlapping(from, rows * size)
            }),
        }
    }
}

vectorised! {
    unsafe fn fill<T: Copy>(to: *mut u8, from: *const u8, rows: usize, len: usize) {
        for row in 0..rows {
            // SAFETY: as in `spread`.
            unsafe {
                let (value, to) = (from.cast::<T>().add(row).read_unaligned(), to.cast::<T>().add(row * len));
                for at in 0..len {
                    to.add(at).write_unaligned(value);
                }
            }
        }
    }
}
