//! Moves whole elements between a block's threads, a word at a time.

use core::arch::asm;

use super::{SharedAddress, Team};
use crate::element::{Element, bytes_of};
use crate::kernel::thread::WARP;

/// The words of an element that pass through shared memory at once.
const PIECE: usize = 32;

// A column for each warp. Only a kernel that uses the array pays for it. It is not declared where it
// is used, because the optimiser may give the two arms of a branch a copy of that code each.
core::arch::global_asm!(".shared .align 16 .b8 tenspan_columns[{}];", const PIECE * WARP * 4);

impl Team<'_> {
    /// The value of `lane`.
    ///
    /// # Safety
    ///
    /// The warp has `_lanes` threads, `lane` is one of them, and they all make this call.
    #[inline(always)]
    pub unsafe fn exchange<T: Element>(self, mut value: T, lane: usize, _lanes: usize) -> T {
        for at in 0..words::<T>() {
            // SAFETY: all lanes run this loop equally often, and a shuffle does not wait for those
            // that a short warp lacks.
            let received = unsafe { self.shuffle(word(&value, at), lane) };
            set_word(&mut value, at, received);
        }
        value
    }

    /// Gives thread `n` the value of the first lane of warp `n`. Other threads keep their own.
    ///
    /// # Safety
    ///
    /// All threads of a block of `warps` warps make this call, each with its `number`. It takes turns
    /// with `broadcast`.
    #[inline(always)]
    pub unsafe fn gather<T: Element>(self, value: T, number: usize, warps: usize) -> T {
        let to = (number != 0 && number.is_multiple_of(WARP)).then_some(number / WARP);
        let from = (number != 0 && number < warps).then_some(number);
        // SAFETY: each column but the first has one writer. The barrier of a `broadcast` lies between
        // these writes and the reads of the last `gather`.
        unsafe { self.pass(value, to, from) }
    }

    /// The value of thread 0.
    ///
    /// # Safety
    ///
    /// All threads of the block make this call, each with its `number`. It takes turns with `gather`.
    #[inline(always)]
    pub unsafe fn broadcast<T: Element>(self, value: T, number: usize) -> T {
        // SAFETY: the first column has one writer. The barrier of a `gather` lies between this write
        // and the reads of the last `broadcast`.
        unsafe { self.pass(value, (number == 0).then_some(0), Some(0)) }
    }

    /// Writes `value` to one column, and after a barrier replaces it with what is in another.
    ///
    /// # Safety
    ///
    /// All threads of the block make this call. Columns are below `WARP`, and `to` has one writer and
    /// no reader left from an earlier call.
    #[inline(always)]
    unsafe fn pass<T: Element>(self, mut value: T, to: Option<usize>, from: Option<usize>) -> T {
        for piece in 0..words::<T>().div_ceil(PIECE) {
            let (first, end) = (piece * PIECE, words::<T>().min((piece + 1) * PIECE));
            // SAFETY: the cells lie in the array, and a barrier parts each write from each read.
            unsafe {
                if piece > 0 {
                    self.barrier();
                }
                if let Some(column) = to {
                    for at in first..end {
                        cell(at - first, column).store(word(&value, at));
                    }
                }
                self.barrier();
                if let Some(column) = from {
                    for at in first..end {
                        set_word(&mut value, at, cell(at - first, column).load());
                    }
                }
            }
        }
        value
    }
}

#[inline(always)]
fn cell(row: usize, column: usize) -> SharedAddress {
    let address;
    // SAFETY: it only takes the address of the array that is declared above.
    unsafe {
        asm!("mov.u32 {}, tenspan_columns;", out(reg32) address, options(pure, nomem, nostack));
    }
    SharedAddress(address).add(column * 4).add(row * WARP * 4)
}

#[inline(always)]
const fn words<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// How many bytes of a `T` its word `at` holds. A constant, where it can be, lets loops unroll.
#[inline(always)]
fn width<T>(at: usize) -> usize {
    if size_of::<T>().is_multiple_of(4) { 4 } else { 4.min(size_of::<T>() - at * 4) }
}

#[inline(always)]
fn word<T: Element>(value: &T, at: usize) -> u32 {
    let (mut word, width) = ([0; 4], width::<T>(at));
    word[..width].copy_from_slice(&bytes_of(value)[at * 4..][..width]);
    u32::from_ne_bytes(word)
}

#[inline(always)]
fn set_word<T: Element>(value: &mut T, at: usize, word: u32) {
    let size = bytes_of(value).len();
    // SAFETY: these are the bytes of `value`, and any bytes are an element.
    let bytes = unsafe { core::slice::from_raw_parts_mut((&raw mut *value).cast::<u8>(), size) };
    let width = width::<T>(at);
    bytes[at * 4..][..width].copy_from_slice(&word.to_ne_bytes()[..width]);
}
