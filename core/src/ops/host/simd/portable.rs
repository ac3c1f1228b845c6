//! Stand-ins on processors that have no kernels of their own. See `x86` for the contracts.

use core::mem::MaybeUninit;

use half::f16;

use super::LINE;
use crate::Scalar;
use crate::ops::host::mover::{Kernel, Plane};

pub const STREAMS: bool = false;

pub fn kernel(_: &Plane) -> Option<Kernel> {
    None
}

pub fn prefetch(_: *const u8) {}

pub unsafe fn stream(to: *mut u8, from: *const u8, lines: usize) {
    // SAFETY: the caller vouches for both ranges.
    unsafe { to.copy_from_nonoverlapping(from, lines * LINE) }
}

pub fn fence() {}

pub fn to_f16(to: &mut [MaybeUninit<f16>], from: &[f32]) {
    for (to, from) in to.iter_mut().zip(from) {
        to.write(from.cast());
    }
}
