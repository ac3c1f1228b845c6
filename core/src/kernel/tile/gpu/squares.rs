//! The spread in which `mma.sync` sums a long product.
//!
//! In a tile's own spread a warp has 16 whole rows, so it would load all of the right operand from
//! shared memory, and those loads would set the pace. Here its share is nearly square. The sums go to
//! their own threads at the end, where each keeps its lane.

use core::marker::PhantomData;

use super::instructions::{Room, load_shared, meet, scratch, store_shared, thread};
use super::product::quad;
use super::slots::{Slots, Spreading};
use super::words::{VECTOR, Words};
use crate::kernel::tile::spread::Spread;
use crate::kernel::unroll::unrolled;
use crate::kernel::work::THREADS;

/// `X`, with the highest bits of the warp's number moved from the rows to the columns if `W` wants it.
#[derive(Clone, Copy)]
pub struct Squares<X, W>(PhantomData<(X, W)>);

/// A `bool` that depends on generic parameters.
pub trait Choice: Copy {
    const IS_WANTED: bool;
}

impl<X: Spreading, W: Choice> Spreading for Squares<X, W> {
    const SPREAD: Spread = {
        let Spread([mut rows, mut columns]) = X::SPREAD;
        if Self::MOVED > 0 {
            (rows.warps, rows.high) = (rows.warps - Self::MOVED, rows.high + Self::MOVED);
            // A warp's columns stay neighbours, since the warp's bits come after the middle ones.
            (columns.warps, columns.middle) = (Self::MOVED, columns.middle - Self::MOVED);
            columns.first_warp = rows.first_warp + rows.warps;
        }
        Spread([rows, columns])
    };
}

impl<X: Spreading, W: Choice> Room for Squares<X, W> {
    const BYTES: u32 =
        if Self::MOVED == 0 { 0 } else { ((Self::ROUND << Self::MOVED) * THREADS * VECTOR) as u32 };
}

impl<X: Spreading, W: Choice> Squares<X, W> {
    const MOVED: u32 = match (X::SPREAD.0[0].warps, X::SPREAD.extents()[1]) {
        _ if !W::IS_WANTED => 0,
        (3, 256..) => 2,
        (3, 64..) => 1,
        _ => 0,
    };
    /// The blocks of 8 columns that a warp has, and how many of them pass through shared memory at once.
    const BLOCKS: usize = Self::SPREAD.0[1].slots() / 2;
    const ROUND: usize = 2;

    /// The same sums in the spread `X`.
    #[inline(always)]
    pub fn restore(sums: &Slots<f32, Self>) -> Slots<f32, X> {
        let mut restored = Slots::from_fn(
            #[inline(always)]
            |slot| sums.get(slot),
        );
        let parts = const { 1 << Self::MOVED };
        let (thread, others) = (thread() as usize, THREADS / parts);
        let cell = crate::kernel::unroll::inlined!(|block: usize, part: usize, owner: usize| {
            scratch::<Self>() + (((block * parts + part) * THREADS + owner) * VECTOR) as u32
        });
        unrolled!(round < if Self::MOVED == 0 { 0 } else { X::SPREAD.0[0].slots() / 2 * Self::BLOCKS / Self::ROUND } => {
            let (group, first) = (round * Self::ROUND / Self::BLOCKS, round * Self::ROUND % Self::BLOCKS);
            meet();
            unrolled!(at < Self::ROUND << Self::MOVED => {
                let (block, part) = (at / parts, at % parts);
                let words = Words::pack(4, #[inline(always)] |at| {
                    sums.get(quad::<Self>(group * parts + part, first + block, at))
                });
                let to = cell(block, thread / others, part * others + thread % others);
                // SAFETY: the scratch has room for these cells, each of which has one writer.
                unsafe { store_shared(to, VECTOR, true, words) }
            });
            meet();
            unrolled!(at < Self::ROUND << Self::MOVED => {
                let (block, part) = (at / parts, at % parts);
                // SAFETY: the cell was written before the barrier.
                let words = unsafe { load_shared(cell(block, part, thread), VECTOR, true, Words([0; 4])) };
                let block = part * Self::BLOCKS + first + block;
                unrolled!(at < 4 => restored.set(quad::<X>(group, block, at), words.get(at)));
            });
        });
        restored
    }
}
