//! Stand-ins on processors that have no kernels of their own. See `x86` for the contracts.

use core::mem::MaybeUninit;

use half::f16;

use super::LINE;
use crate::Scalar;
use crate::host::mover::{Kernel, Plane};

pub const STREAMS: bool = false;

pub fn kernel(_: &Plane) -> Option<Kernel> {
    None
}

pub fn folded_kernel(_: &Plane) -> Option<Kernel> {
    None
}

pub fn prefetch(_: *const u8) {}

pub unsafe fn stream(to: *mut u8, from: *const u8, lines: usize) {
    // SAFETY: the caller vouches for both ranges.
    unsafe { to.copy_from_nonoverlapping(from, lines * LINE) }
}

pub unsafe fn stream_joined(to: *mut u8, tail: &[u8; LINE], from: *const u8, head: usize) {
    // SAFETY: the caller vouches for the line and the source.
    unsafe {
        to.copy_from_nonoverlapping(tail[head..].as_ptr(), LINE - head);
        to.add(LINE - head).copy_from_nonoverlapping(from, head);
    }
}

pub fn fence() {}

pub fn to_f16(to: &mut [MaybeUninit<f16>], from: &[f32]) {
    for (to, from) in to.iter_mut().zip(from) {
        to.write(from.cast());
    }
}

pub fn has_f16() -> bool {
    false
}

pub unsafe fn widen(value: f16) -> f32 {
    value.cast()
}
