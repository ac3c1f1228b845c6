//! Totals on a GPU. A thread sums in registers, and each block leaves its sums in memory. A second
//! launch adds those up in the widest type, one element to a block.

use core::marker::PhantomData;

use super::{Partials, count, element};
use crate::kernel::nvptx::{SharedAddress, Team, position};
use crate::kernel::parameter::Address;
use crate::kernel::thread::WARP;
use crate::kernel::tile::shuffle_xor;
use crate::kernel::unroll::unrolled;
use crate::kernel::work::THREADS;
use crate::ops::map::{Kind, kinds::Add};
use crate::shape::ConstShape;
use crate::view::Raw;
use crate::{Element, Host, Layout, Number, Scalar};

const WARPS: usize = THREADS / WARP;

pub type Sum<T> = T;

impl Partials {
    #[inline(always)]
    pub(in crate::kernel) fn is_second(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    fn blocks(self) -> *mut usize {
        core::ptr::with_exposed_provenance_mut(self.0 as usize & !1)
    }

    /// The sums of one element, one for each block.
    #[inline(always)]
    fn sums<T>(self, before: usize, element: usize, blocks: usize) -> *mut T {
        let first = self.blocks().wrapping_byte_add(Self::HEADER + before * blocks);
        first.cast::<T>().wrapping_add(element * blocks)
    }
}

/// # Safety
///
/// Both pointers lead to one value for each element of `S`, and nothing else uses the sums.
#[inline(always)]
pub unsafe fn add<T: Number, S: ConstShape>(sums: *mut T, values: *const T) {
    // SAFETY: the caller's promise.
    unrolled!(at < count::<S>() => unsafe { *sums.add(at) = Add::of(*sums.add(at), *values.add(at)) });
}

/// Leaves the sum of a warp's values in its cell of the `row`.
///
/// # Safety
///
/// All threads of the warp make this call, and no other uses that cell until the next barrier.
#[inline(always)]
unsafe fn post<T: Scalar>(mut value: T, cells: SharedAddress, row: usize, thread: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        unrolled!(bit < WARP.ilog2() => value = Add::of(value, shuffle_xor(value, 1 << bit)));
        if thread % WARP == 0 {
            cells.add((row * WARPS + thread / WARP) * size_of::<T>()).store(value);
        }
    }
}

/// The sum of a row's cells.
///
/// # Safety
///
/// A barrier lies between this call and each write of them.
#[inline(always)]
unsafe fn collect<T: Scalar>(cells: SharedAddress, row: usize) -> T {
    let mut sum = T::zeroed();
    unrolled!(warp < WARPS => {
        // SAFETY: the caller's promise.
        sum = Add::of(sum, unsafe { cells.add((row * WARPS + warp) * size_of::<T>()).load() })
    });
    sum
}

/// # Safety
///
/// All threads of a launch that `Summing` describes make this call, with what `lower` gave.
#[inline(always)]
pub unsafe fn around<T: Number, S: ConstShape, L: Layout>(
    output: Raw<S, L, Host>,
    before: usize,
    partials: Partials,
    inner: impl FnOnce(Address),
) {
    let mut array = core::mem::MaybeUninit::<S::Array<T>>::uninit();
    let sums = array.as_mut_ptr().cast::<T>();
    // SAFETY: the array has so many elements.
    unrolled!(at < count::<S>() => unsafe { sums.add(at).write(T::zeroed()) });
    inner(Address(sums.cast()));

    let (position, team) = (position(), Team(PhantomData));
    let number =
        |[x, y, z]: [usize; 3], [width, height, _]: [usize; 3]| (z * height + y) * width + x;
    let (thread, block) =
        (number(position.thread, position.threads), number(position.block, position.blocks));
    let cells = team.shared().add(before * WARPS);
    if !partials.is_second() {
        let blocks = position.blocks[0] * position.blocks[1] * position.blocks[2];
        // SAFETY: the block has whole warps, which all come here. `lower` gave this parameter a
        // row of cells and a sum in each block's partials for each element, and each has one writer.
        unsafe {
            unrolled!(at < count::<S>() => post(*sums.add(at), cells, at, thread));
            team.barrier();
            if thread < const { count::<S>() } {
                *partials.sums::<T>(before, thread, blocks).add(block) = collect(cells, thread);
            }
            if block == 0 && thread == 0 {
                *partials.blocks() = blocks;
            }
        }
        return;
    }
    for at in (block..const { count::<S>() }).step_by(Partials::FINISHERS) {
        // SAFETY: the first launch wrote these sums and their number. The loop is the same in all
        // threads of the block, the parameter's cells have room for a row of 8 bytes each, and
        // this block alone writes this element.
        unsafe {
            let blocks = *partials.blocks();
            let sums = partials.sums::<T>(before, at, blocks);
            let (mut sum, mut next) = (T::SumTotal::zeroed(), thread);
            while next < blocks {
                (sum, next) = (Add::of(sum, (*sums.add(next)).cast()), next + THREADS);
            }
            post(sum, cells, 0, thread);
            team.barrier();
            if thread == 0 {
                *element::<T, S, L>(output, at) = collect::<T::SumTotal>(cells, 0).cast();
            }
            team.barrier();
        }
    }
}
