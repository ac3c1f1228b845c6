//! The loops over packed runs: one for a whole expression, and one for each single step.
//!
//! Only these are compiled in a user's crate, and all expressions share those of the steps.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::slice;

use super::simd::{self, Aligned, vectorised};
use crate::layout::Region;
use crate::ops::node::{Node, Reader, Step1, Step2};
use crate::{Element, Extents, Mask};

/// Given a tree or a step, and a run for each of its inputs, writes so many packed values.
///
/// # Safety
///
/// The first pointer leads to what the loop was made for. Each run holds that many packed, aligned
/// values of its input's type. The output is aligned, has room, and overlaps none of them.
pub type Loop = unsafe fn(*const (), *const *const u8, *mut u8, usize);

/// What a loop computes at each place.
trait Pointwise {
    type Output;
    const RUNS: usize;
    /// As [`Node::ROUNDED`].
    const ROUNDED: bool = false;
    /// Whether many expressions share the loop, so that a further copy of it adds little to a build.
    const SHARED: bool = true;

    /// # Safety
    ///
    /// The place lies in runs of the right types.
    unsafe fn value(&self, place: Place) -> Self::Output;

    /// # Safety
    ///
    /// As for `value`, and it is `ROUNDED`.
    unsafe fn unrounded(&self, _: Place) -> f32 {
        unreachable!("it does not round")
    }
}

/// One place in each of some runs.
#[derive(Clone, Copy)]
struct Place {
    runs: *const *const u8,
    at: usize,
}

impl Place {
    /// # Safety
    ///
    /// There is such a run, and the place lies in its values of `T`.
    #[inline(always)]
    unsafe fn get<T>(self, run: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.runs.add(run).read().cast::<T>().add(self.at).read() }
    }
}

impl Reader for Place {
    #[inline(always)]
    unsafe fn read<T: Copy, H>(self, _: &Region<H>) -> T {
        // SAFETY: the next run is this input's.
        unsafe { self.get(0) }
    }

    #[inline(always)]
    unsafe fn count(self, _: &Extents) -> u64 {
        // SAFETY: the next run holds this counter's values.
        unsafe { self.get(0) }
    }

    #[inline(always)]
    fn after(self, inputs: usize) -> Self {
        Self { runs: self.runs.wrapping_add(inputs), ..self }
    }

    #[inline(always)]
    fn permuted(self, _: &Extents) -> Self {
        self
    }
}

#[repr(transparent)]
struct Tree<N>(N);
#[repr(transparent)]
struct OfOne<K>(K);
#[repr(transparent)]
struct OfTwo<K>(K);
struct Choice<T>(PhantomData<T>);

impl<N: Node> Pointwise for Tree<N> {
    type Output = N::Element;
    const RUNS: usize = N::CENSUS.inputs;
    const ROUNDED: bool = N::ROUNDED;
    const SHARED: bool = false;

    #[inline(always)]
    unsafe fn value(&self, place: Place) -> N::Element {
        // SAFETY: the caller's promise. Only a tree on the host with no fold is given a loop.
        unsafe { self.0.value(place) }
    }

    #[inline(always)]
    unsafe fn unrounded(&self, place: Place) -> f32 {
        // SAFETY: as in `value`.
        unsafe { self.0.unrounded(place) }
    }
}

impl<K: Step1> Pointwise for OfOne<K> {
    type Output = K::Output;
    const RUNS: usize = 1;
    const ROUNDED: bool = K::ROUNDED;

    #[inline(always)]
    unsafe fn value(&self, place: Place) -> K::Output {
        // SAFETY: the caller's promise.
        self.0.apply(unsafe { place.get(0) })
    }

    #[inline(always)]
    unsafe fn unrounded(&self, place: Place) -> f32 {
        // SAFETY: the caller's promise.
        self.0.unrounded(unsafe { place.get(0) })
    }
}

impl<K: Step2> Pointwise for OfTwo<K> {
    type Output = K::Output;
    const RUNS: usize = 2;

    #[inline(always)]
    unsafe fn value(&self, place: Place) -> K::Output {
        // SAFETY: the caller's promise.
        unsafe { self.0.apply(place.get(0), place.get(1)) }
    }
}

impl<T: Element> Pointwise for Choice<T> {
    type Output = T;
    const RUNS: usize = 3;

    #[inline(always)]
    unsafe fn value(&self, place: Place) -> T {
        // SAFETY: the caller's promise.
        let (mask, yes, no) = unsafe { (place.get::<Mask>(0), place.get(1), place.get(2)) };
        if mask.get() { yes } else { no }
    }
}

/// The loop of a whole tree.
#[inline(always)]
pub fn tree<N: Node>() -> Loop {
    run::<Tree<N>>
}

#[inline(always)]
pub fn step1<K: Step1>() -> Loop {
    run::<OfOne<K>>
}

#[inline(always)]
pub fn step2<K: Step2>() -> Loop {
    run::<OfTwo<K>>
}

#[inline(always)]
pub fn select<T: Element>() -> Loop {
    run::<Choice<T>>
}

/// The [`Loop`] for the `P` at `what`.
unsafe fn run<P: Pointwise>(what: *const (), runs: *const *const u8, out: *mut u8, len: usize) {
    /// The values that are rounded to `f16` at a time. For a plain `f32` input the loop becomes a
    /// `memcpy`, which from 2 KiB on is slow on some processors.
    const BATCH: usize = 256;

    // SAFETY: the caller vouches for `what`, the runs and the room. `evaluate_unrounded` initialises
    // the values that are then rounded, and what is `ROUNDED` has `f16` elements.
    unsafe {
        let (what, runs) = (&*what.cast::<P>(), slice::from_raw_parts(runs, P::RUNS));
        if const { P::ROUNDED } {
            let mut wide = Aligned([MaybeUninit::uninit(); BATCH]);
            let out = slice::from_raw_parts_mut(out.cast(), len);
            for (batch, out) in out.chunks_mut(BATCH).enumerate() {
                let wide = &mut wide.0[..out.len()];
                evaluate_unrounded(what, runs, batch * BATCH, wide);
                simd::to_f16(out, wide.assume_init_ref());
            }
        } else if const { P::SHARED } {
            evaluate_shared(what, runs, slice::from_raw_parts_mut(out.cast(), len));
        } else {
            evaluate(what, runs, slice::from_raw_parts_mut(out.cast(), len));
        }
    }
}

macro_rules! evaluator {
    ($name:ident $($width:ident)?) => {
        // The references tell the compiler that a store changes neither an input nor the tree.
        vectorised! {
            $($width)? unsafe fn $name<P: Pointwise>(
                what: &P,
                runs: &[*const u8],
                out: &mut [MaybeUninit<P::Output>],
            ) {
                let (runs, mut at) = (runs.as_ptr(), 0);
                while at < out.len() {
                    // SAFETY: each run is as long as `out`.
                    out[at] = MaybeUninit::new(unsafe { what.value(Place { runs, at }) });
                    at += 1;
                }
            }
        }
    };
}

evaluator!(evaluate);
evaluator!(evaluate_shared widest);

vectorised! {
    unsafe fn evaluate_unrounded<P: Pointwise>(
        what: &P,
        runs: &[*const u8],
        first: usize,
        out: &mut [MaybeUninit<f32>],
    ) {
        let (runs, mut at) = (runs.as_ptr(), 0);
        while at < out.len() {
            // SAFETY: from `first` on, each run is as long as `out`.
            out[at] = MaybeUninit::new(unsafe { what.unrounded(Place { runs, at: first + at }) });
            at += 1;
        }
    }
}
