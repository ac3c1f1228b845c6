//! The choice of kernel on x86-64, and its cache control.

use core::arch::asm;
use core::arch::x86_64::*;
use core::mem::MaybeUninit;

use half::f16;

use super::{LINE, level, shuffle, transpose};
use crate::Scalar;
use crate::host::mover::{Kernel, Plane};

/// Whether [`stream`] bypasses the caches.
pub const STREAMS: bool = !cfg!(miri);

/// A vector kernel for this plane, if there is one and the processor can run it.
pub fn kernel(plane: &Plane) -> Option<Kernel> {
    if plane.x.to != plane.size as isize || !level::avx2() {
        return None;
    }
    shuffle::for_channels(plane)
        .or_else(|| transpose::choose(plane))
        .or_else(|| shuffle::for_pixels(plane))
}

/// A vector kernel for this plane with its `fold`, if that is faster than one for each step of it.
pub fn folded_kernel(plane: &Plane) -> Option<Kernel> {
    transpose::choose_folded(plane).filter(|_| level::avx2())
}

/// Loads 16 bytes, of which some may lie in the gaps of a view. The caller discards those.
///
/// Another thread may be writing to a gap, which rules out a load in Rust. To the language, this
/// instruction reads the view's own bytes and makes up the others.
///
/// # Safety
///
/// The 16 bytes lie in one allocation.
#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn load_across_gaps(from: *const u8) -> __m128i {
    let value;
    // SAFETY: the bytes are mapped, and the instruction has no other effect.
    unsafe {
        asm!("vmovdqu {}, [{}]", out(xmm_reg) value, in(reg) from,
            options(pure, readonly, nostack, preserves_flags));
    }
    value
}

/// Asks for the line at any address to be brought into the cache.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}

/// Copies whole cache lines without reading the target into the cache first.
///
/// # Safety
///
/// `to` is aligned to a line, and the ranges are valid and apart. The thread calls [`fence`] before
/// anything else touches the target.
#[inline(always)]
pub unsafe fn stream(to: *mut u8, from: *const u8, lines: usize) {
    for line in 0..lines {
        for part in 0..LINE / 16 {
            let at = line * LINE + part * 16;
            // SAFETY: the caller vouches for the ranges, the alignment and the fence.
            unsafe { _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast())) };
        }
    }
}

/// Streams one line: `tail` without its first `head` bytes, then `head` bytes from `from`.
///
/// # Safety
///
/// As for [`stream`]. `from` leads to a line's worth of bytes, and `head` is less than that.
#[inline(always)]
pub unsafe fn stream_joined(to: *mut u8, tail: &[u8; LINE], from: *const u8, head: usize) {
    // Joined in memory, the line could not be read back until every earlier store had drained.
    // SAFETY: each load is 16 bytes of the tail or the source, and the caller vouches for the rest.
    unsafe {
        let load = |address: *const u8| address.cast::<u128>().read_unaligned();
        for part in 0..LINE / 16 {
            let value = match head + 16 * part {
                at @ ..=48 => load(tail.as_ptr().add(at)),
                at @ LINE.. => load(from.add(at - LINE)),
                at => load(tail.as_ptr().add(48)) >> (8 * (at - 48)) | load(from) << (8 * (LINE - at)),
            };
            _mm_stream_si128(to.add(16 * part).cast(), core::mem::transmute::<u128, __m128i>(value));
        }
    }
}

/// Orders this thread's streamed stores before its later accesses.
pub fn fence() {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _mm_sfence() }
}

/// Whether [`widen`] can be called.
pub fn has_f16() -> bool {
    level::avx2()
}

/// Converts by the processor's instruction, in a way that a loop in a `vectorised!` function widens.
///
/// # Safety
///
/// [`has_f16`] holds.
#[inline(always)]
pub unsafe fn widen(value: f16) -> f32 {
    // SAFETY: the caller vouches for the instruction.
    unsafe { _mm_cvtss_f32(_mm_cvtph_ps(_mm_set1_epi16(value.to_bits() as i16))) }
}

/// Rounds each value to `f16`. The slices have one length.
pub fn to_f16(to: &mut [MaybeUninit<f16>], from: &[f32]) {
    #[target_feature(enable = "avx2,f16c")]
    fn eights(to: &mut [[MaybeUninit<f16>; 8]], from: &[[f32; 8]]) -> usize {
        for (to, from) in to.iter_mut().zip(from) {
            // SAFETY: each array has the size of the vector that is moved.
            unsafe {
                let values = _mm256_loadu_ps(from.as_ptr());
                let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(values);
                _mm_storeu_si128(to.as_mut_ptr().cast(), halves);
            }
        }
        8 * from.len()
    }
    let done = match level::avx2() {
        // SAFETY: the processor has both features.
        true => unsafe { eights(to.as_chunks_mut().0, from.as_chunks().0) },
        false => 0,
    };
    for (to, from) in to[done..].iter_mut().zip(&from[done..]) {
        to.write(from.cast());
    }
}
