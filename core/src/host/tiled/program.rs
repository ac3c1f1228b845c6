//! The one loop that is compiled for each expression.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use crate::host::simd::{self, Aligned, vectorised};
use crate::ops::lower::Node;

/// An expression with its type erased.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    node: *const (),
    run: unsafe fn(*const (), *const *const u8, *mut u8, usize),
    /// Whether an input is the target, so that the values must go through scratch memory.
    pub in_place: bool,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Program<'a> {
    /// The node's loop, or `None` if the values are those of its only input.
    #[inline(always)]
    pub fn of<N: Node>(node: &'a N) -> Option<Self> {
        if const { N::IS_COPY && !N::IN_PLACE } {
            return None;
        }
        let node = core::ptr::from_ref(node).cast();
        Some(Self { node, run: run::<N>, in_place: N::IN_PLACE, borrow: PhantomData })
    }

    /// Writes `len` packed values to `out`.
    ///
    /// # Safety
    ///
    /// `runs` starts with a pointer to `len` packed, aligned values for each input. `out` is
    /// aligned, has room, and overlaps none of them.
    #[inline(always)]
    pub unsafe fn run(&self, runs: &[*const u8], out: *mut u8, len: usize) {
        // SAFETY: `run` was made for this node, which is still borrowed.
        unsafe { (self.run)(self.node, runs.as_ptr(), out, len) }
    }
}

/// [`Program::run`] for the `N` at `node`.
unsafe fn run<N: Node>(node: *const (), runs: *const *const u8, out: *mut u8, len: usize) {
    /// The values that are rounded to `f16` at a time. For a plain `f32` input the loop becomes a
    /// `memcpy`, which from 2 KiB on is slow on some processors.
    const BATCH: usize = 256;

    // SAFETY: the caller vouches for the node, the runs and the room. `evaluate` initialises the
    // values that are then rounded, and a node that is `ROUNDED` has `f16` elements.
    unsafe {
        let (node, runs) = (&*node.cast::<N>(), slice::from_raw_parts(runs, N::INPUTS));
        if const { N::ROUNDED } {
            let mut wide = Aligned([MaybeUninit::uninit(); BATCH]);
            let out = slice::from_raw_parts_mut(out.cast(), len);
            for (batch, out) in out.chunks_mut(BATCH).enumerate() {
                let wide = &mut wide.0[..out.len()];
                evaluate_unrounded(node, runs, batch * BATCH, wide);
                simd::to_f16(out, wide.assume_init_ref());
            }
        } else {
            evaluate(node, runs, slice::from_raw_parts_mut(out.cast(), len));
        }
    }
}

// The references tell the compiler that a store changes neither an input nor the node.
vectorised! {
    unsafe fn evaluate<N: Node>(node: &N, runs: &[*const u8], out: &mut [MaybeUninit<N::Element>]) {
        let (runs, mut at) = (&runs[..N::INPUTS], 0);
        while at < out.len() {
            // SAFETY: each run is as long as `out`.
            out[at] = MaybeUninit::new(unsafe { node.get(runs, at) });
            at += 1;
        }
    }
}

vectorised! {
    unsafe fn evaluate_unrounded<N: Node>(
        node: &N,
        runs: &[*const u8],
        first: usize,
        out: &mut [MaybeUninit<f32>],
    ) {
        let (runs, mut at) = (&runs[..N::INPUTS], 0);
        while at < out.len() {
            // SAFETY: from `first` on, each run is as long as `out`.
            out[at] = MaybeUninit::new(unsafe { node.get_unrounded(runs, first + at) });
            at += 1;
        }
    }
}
