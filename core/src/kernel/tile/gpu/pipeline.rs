//! A product over a whole inner axis. The operands pass through a ring of stages in shared memory:
//! while one slice is multiplied, the next two are on their way.

use core::marker::PhantomData;

use super::instructions::{Room, await_copies, end_copy_group, meet, publish, scratch};
use super::product::{self, STEP, suits_tensor_cores};
use super::shared::{Format, Formatted, PANEL, SharedTile};
use super::slots::{Of, Slots, Spreading};
use super::squares::{Choice, Squares};
use super::{Values, warpgroup};
use crate::kernel::tile::prefetched::BUFFER_ALIGN;
use crate::kernel::tile::window::Plane;
use crate::kernel::unroll::inlined;
use crate::layout::StridesOf;
use crate::{Dim, Layout, Scalar, Shape};

/// How many slices are fetched ahead.
const AHEAD: usize = 2;

/// Whether Hopper's tensor cores would compute this result.
const fn suits_hopper<T: Scalar, X: Spreading>() -> bool {
    suits_tensor_cores::<T>(X::SPREAD, STEP) && warpgroup::can_fill(X::SPREAD)
}

/// Whether `mma.sync` computes this result.
#[derive(Clone, Copy)]
struct ByWarps<T, X>(PhantomData<(T, X)>);

impl<T: Scalar, X: Spreading> Choice for ByWarps<T, X> {
    const IS_WANTED: bool =
        suits_tensor_cores::<T>(X::SPREAD, STEP) && !(warpgroup::EXISTS && suits_hopper::<T, X>());
}

/// A slice of the operand that gives the result's axis `AXIS`, with the inner axis last. The tensor
/// has the shape `S` and the layout `L`.
struct Slice<T, X, S, L, const AXIS: usize>(PhantomData<(T, X, S, L)>);

impl<T, X, S, L, const AXIS: usize> Clone for Slice<T, X, S, L, AXIS> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, X, S, L, const AXIS: usize> Copy for Slice<T, X, S, L, AXIS> {}

impl<T: Scalar, X: Spreading, S: Shape, L: Layout, const AXIS: usize> Formatted
    for Slice<T, X, S, L, AXIS>
{
    const FORMAT: Format = {
        let (size, strides) = (size_of::<T>(), StridesOf::<L, T, S>::OUTLINE);
        let is_packed = [
            matches!(strides.extent(0), Some(stride) if stride == size),
            matches!(strides.extent(1), Some(stride) if stride == size),
        ];
        // Other GPUs have less shared memory.
        let bytes = if warpgroup::EXISTS && suits_hopper::<T, X>() { PANEL } else { PANEL / 2 };
        Format {
            extents: [X::SPREAD.extents()[AXIS], bytes / size as u32],
            size: size as u32,
            // A layout that does not say is taken for row-major.
            is_turned: (is_packed[0] && !is_packed[1]) == (AXIS == 0),
        }
    };
}

struct Ring<A, B>(PhantomData<(A, B)>);

impl<A: Formatted, B: Formatted> Ring<A, B> {
    const LEFT: u32 = A::BYTES.next_multiple_of(BUFFER_ALIGN as u32);
    const STAGE: u32 = Self::LEFT + B::BYTES.next_multiple_of(BUFFER_ALIGN as u32);
    /// Hopper's tensor cores still read one slice when the next has been started.
    const STAGES: u32 = AHEAD as u32 + 1 + warpgroup::EXISTS as u32;
}

impl<A: Formatted, B: Formatted> Room for Ring<A, B> {
    const BYTES: u32 = Self::STAGES * Self::STAGE;
}

/// The tile at `origin` of the first plane times the transpose of the second.
///
/// # Safety
///
/// The planes' elements can be read.
#[inline(always)]
pub unsafe fn product<T: Scalar, R: Dim, C: Dim, A: Shape, LA: Layout, B: Shape, LB: Layout>(
    planes: [Plane<T>; 2],
    origin: [usize; 2],
) -> Values<f32, R, C> {
    if const { !warpgroup::EXISTS && suits_hopper::<T, Of<R, C>>() } {
        warpgroup::ask_for_build();
    }
    // SAFETY: the caller's promise.
    unsafe {
        stream::<T, R, C, Slice<T, Of<R, C>, A, LA, 0>, Slice<T, Of<R, C>, B, LB, 1>>(
            planes, origin,
        )
    }
}

/// # Safety
///
/// As for `product`.
#[inline(always)]
unsafe fn stream<T: Scalar, R: Dim, C: Dim, A: Formatted, B: Formatted>(
    [left, right]: [Plane<T>; 2],
    [row, column]: [usize; 2],
) -> Values<f32, R, C> {
    let (depth, inner) = (A::FORMAT.extents[1] as usize, left.extents[1]);
    let (first, stages) = (scratch::<Ring<A, B>>(), Ring::<A, B>::STAGES);
    let stage = inlined!(|number: u32| {
        let address = first + number % stages * Ring::<A, B>::STAGE;
        // SAFETY: the scratch has room for each stage, and the loop below keeps its uses apart.
        unsafe {
            (SharedTile::<T, A>::at(address), SharedTile::<T, B>::at(address + Ring::<A, B>::LEFT))
        }
    });
    // The tensor cores wait for these instructions, so the usual slice takes few.
    let firsts =
        (left.window([row, 0], A::FORMAT.extents), right.window([column, 0], B::FORMAT.extents));
    let are_whole = SharedTile::<T, A>::is_whole(firsts.0) & SharedTile::<T, B>::is_whole(firsts.1);
    let whole_part = if are_whole { inner - inner % depth } else { 0 };
    let fetch = inlined!(|number: u32, at: usize| {
        if at < whole_part {
            // SAFETY: as below. A slice is whole like the first, and starts whole vectors after it.
            unsafe {
                stage(number).0.fetch_whole(firsts.0.moved_right(at));
                stage(number).1.fetch_whole(firsts.1.moved_right(at));
            }
        } else if at < inner {
            // SAFETY: an extent is at most `isize::MAX`. The planes can be read, and each thread had
            // finished with this stage before the last barrier.
            unsafe {
                core::hint::assert_unchecked(at <= isize::MAX as usize);
                stage(number).0.fetch_part(left.window([row, at], A::FORMAT.extents));
                stage(number).1.fetch_part(right.window([column, at], B::FORMAT.extents));
            }
        }
        end_copy_group();
    });

    meet();
    let mut early = 0;
    while early < AHEAD as u32 {
        fetch(early, early as usize * depth);
        early = super::shared::hidden(early + 1);
    }
    if inner == 0 {
        return Values::from_slots(|_| 0.0);
    }
    let mut sums = Slots::<f32, Squares<Of<R, C>, ByWarps<T, Of<R, C>>>>::from_fn(|_| 0.0);
    let (mut number, mut at) = (0, 0);
    loop {
        await_copies::<{ AHEAD as u32 - 1 }>();
        publish();
        let (a, b) = stage(number);
        let runs_ahead = const { warpgroup::EXISTS && suits_hopper::<T, Of<R, C>>() };
        if !runs_ahead {
            fetch(number + AHEAD as u32, at + AHEAD * depth);
        }
        let is_under_way = product::start(a, b, &mut sums);
        if runs_ahead {
            fetch(number + AHEAD as u32, at + AHEAD * depth);
        }
        if is_under_way {
            warpgroup::await_all_but_last();
        }
        (number, at) = ((number + 1) % stages, at + depth);
        if at >= inner {
            if is_under_way {
                warpgroup::finish(&mut sums);
            }
            return Values(Squares::restore(&sums));
        }
    }
}
