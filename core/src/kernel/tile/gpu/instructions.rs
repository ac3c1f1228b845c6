//! The instructions that tiles are made of, but for those of the tensor cores.

use core::arch::{asm, nvptx};

use super::words::Words;
use crate::Scalar;
use crate::kernel::work::THREADS;

// A tile kernel's shared memory: scratch from the start, and its parameters' buffers at the end.
core::arch::global_asm!(".extern .shared .align 1024 .b8 tenspan_tiles[];");

/// The thread's number in its block.
#[inline(always)]
pub fn thread() -> u32 {
    // SAFETY: every thread has this register.
    unsafe { nvptx::_thread_idx_x() as u32 % THREADS as u32 }
}

// LLVM copies assembly into the arms of a closure's branches, but not code that has these in it.
unsafe extern "unadjusted" {
    /// Unlike `__syncthreads`, it is right even where a warp arrives in parts.
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    fn block_barrier(number: u32);
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn warp_barrier(lanes: u32);
}

/// Waits for the block's other threads, and then sees what they wrote.
#[inline(always)]
pub fn meet() {
    // SAFETY: the threads are in step.
    unsafe { block_barrier(0) }
}

/// Brings the warp together, for the instructions up to the next branch that all lanes must run at once.
#[inline(always)]
pub fn converge() {
    // SAFETY: the threads are in step.
    unsafe { warp_barrier(u32::MAX) }
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident $mode:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// All 32 lanes make this call.
        #[inline(always)]
        pub unsafe fn $name<T: Scalar>(value: T, lane: u32) -> T {
            let Words([mut low, mut high, ..]) = Words::one(value);
            let exchange = crate::kernel::unroll::inlined!(|word: &mut u32| {
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, 31, -1;"),
                        lateout(reg32) *word, in(reg32) *word, in(reg32) lane, options(nomem, nostack),
                    );
                }
            });
            exchange(&mut low);
            if size_of::<T>() == 8 {
                exchange(&mut high);
            }
            Words([low, high, 0, 0]).get(0)
        }
    )*};
}

shuffles! {
    /// The value of the lane with the low five bits of this number.
    shuffle "idx";
    /// The value of the lane whose number differs in these bits.
    shuffle_xor "bfly";
}

/// A number of bytes as a type.
pub trait Room {
    const BYTES: u32;
}

/// The address of the block's scratch memory, which has at least so much room: the launcher looks for
/// the greatest number in these comments. A use starts with `meet`, after which the last has ended.
#[inline(always)]
pub fn scratch<R: Room>() -> u32 {
    // SAFETY: it is a comment.
    unsafe { asm!("// tenspan scratch {};", const R::BYTES, options(nomem, nostack)) };
    shared_start()
}

#[inline(always)]
fn shared_start() -> u32 {
    let address;
    // SAFETY: it only takes the address of the array that is declared above.
    unsafe {
        asm!("mov.u32 {}, tenspan_tiles;", out(reg32) address, options(pure, nomem, nostack))
    };
    address
}

/// The address after the block's shared memory.
#[inline(always)]
pub fn shared_end() -> u32 {
    let size: u32;
    // SAFETY: every thread has this register.
    unsafe {
        asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) size, options(pure, nomem, nostack))
    };
    shared_start() + size
}

/// Whether an address is in global memory. That of a view may be in a thread's own stack.
#[inline(always)]
pub fn is_global(address: *mut u8) -> bool {
    let answer: u32;
    // SAFETY: it reads no memory.
    unsafe {
        asm!(
            "{{ .reg .pred p; isspacep.global p, {1}; selp.u32 {0}, 1, 0, p; }}",
            out(reg32) answer, in(reg64) address.addr(), options(pure, nomem, nostack),
        );
    }
    answer != 0
}

/// Accesses of 1, 2, 4, 8 or 16 bytes in one address space. The condition is part of the instruction,
/// so that a tile's many accesses bring no branches.
macro_rules! accesses {
    ($($load:ident $store:ident: $space:literal, $Address:ty, $class:ident;)*) => {$(
        /// Loads so many bytes if `is_wanted`, and otherwise leaves the words as they are.
        ///
        /// # Safety
        ///
        /// If wanted, the bytes can be read, and the address is a multiple of their number.
        #[inline(always)]
        pub unsafe fn $load(from: $Address, bytes: usize, is_wanted: bool, words: Words) -> Words {
            let Words([mut a, mut b, mut c, mut d]) = words;
            macro_rules! load {
                ($form:literal, $list:literal, $words:tt) => {
                    accesses!(@asm concat!("ld", $space, $form, " ", $list, ", [{at}];"),
                        $class from, is_wanted, inout $words, (pure, readonly, nostack))
                };
            }
            // SAFETY: the caller's promise.
            unsafe {
                match bytes {
                    1 => load!(".u8", "{}", [a]),
                    2 => load!(".u16", "{}", [a]),
                    4 => load!(".b32", "{}", [a]),
                    8 => load!(".v2.b32", "{{{}, {}}}", [a b]),
                    _ => load!(".v4.b32", "{{{}, {}, {}, {}}}", [a b c d]),
                }
            }
            Words([a, b, c, d])
        }

        /// Stores so many bytes if `is_wanted`.
        ///
        /// # Safety
        ///
        /// If wanted, the bytes can be written, and the address is a multiple of their number.
        #[inline(always)]
        #[allow(dead_code)]
        pub unsafe fn $store(to: $Address, bytes: usize, is_wanted: bool, words: Words) {
            let Words([a, b, c, d]) = words;
            macro_rules! store {
                ($form:literal, $list:literal, $words:tt) => {
                    accesses!(@asm concat!("st", $space, $form, " [{at}], ", $list, ";"),
                        $class to, is_wanted, in $words, (nostack))
                };
            }
            // SAFETY: the caller's promise.
            unsafe {
                match bytes {
                    1 => store!(".u8", "{}", [a]),
                    2 => store!(".u16", "{}", [a]),
                    4 => store!(".b32", "{}", [a]),
                    8 => store!(".v2.b32", "{{{}, {}}}", [a b]),
                    _ => store!(".v4.b32", "{{{}, {}, {}, {}}}", [a b c d]),
                }
            }
        }
    )*};
    (@asm $text:expr, $class:ident $at:ident, $is_wanted:ident, $direction:tt [$($word:ident)*], $options:tt) => {
        asm!(
            concat!("{{ .reg .pred p; setp.ne.u32 p, {wanted}, 0; @p ", $text, " }}"),
            $($direction(reg32) $word,)* at = in($class) $at, wanted = in(reg32) u32::from($is_wanted),
            options $options,
        )
    };
}

accesses! {
    load_global store_global: ".global", *mut u8, reg64;
    load_anywhere store_anywhere: "", *mut u8, reg64;
    load_shared store_shared: ".shared", u32, reg32;
}

/// Whether copies into shared memory can run in the background.
pub const HAS_ASYNC_COPIES: bool = cfg!(target_feature = "sm_80");

/// Starts to fill 16 bytes of shared memory with `bytes` from global memory, and then zeros.
///
/// # Safety
///
/// `HAS_ASYNC_COPIES`. Both addresses are multiples of 16, the source's bytes can be read, and nothing
/// uses the target until the copy has been awaited.
#[inline(always)]
pub unsafe fn start_copy(to: u32, from: *mut u8, bytes: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "cp.async.cg.shared.global [{}], [{}], 16, {};",
            in(reg32) to, in(reg64) from, in(reg32) bytes, options(nostack),
        );
    }
}

/// As `start_copy` of all 16 bytes, which takes fewer instructions.
///
/// # Safety
///
/// As for `start_copy`.
#[inline(always)]
pub unsafe fn start_whole_copy(to: u32, from: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "cp.async.cg.shared.global [{}], [{}], 16;",
            in(reg32) to, in(reg64) from, options(nostack),
        );
    }
}

/// Makes one group of the thread's copies since the last call.
#[inline(always)]
pub fn end_copy_group() {
    if HAS_ASYNC_COPIES {
        // SAFETY: it touches no memory.
        unsafe { asm!("cp.async.commit_group;", options(nostack)) }
    }
}

/// Waits for all of the thread's groups of copies but the last `PENDING`.
#[inline(always)]
pub fn await_copies<const PENDING: u32>() {
    if HAS_ASYNC_COPIES {
        // SAFETY: it only waits.
        unsafe { asm!("cp.async.wait_group {};", const PENDING, options(nostack)) }
    }
}

/// As `meet`, and the tensor cores too see what each thread has put in shared memory.
#[inline(always)]
pub fn publish() {
    if cfg!(target_feature = "sm_90a") {
        // SAFETY: a fence only orders accesses.
        unsafe { asm!("fence.proxy.async.shared::cta;", options(nostack)) }
    }
    meet();
}
