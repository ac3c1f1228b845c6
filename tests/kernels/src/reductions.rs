//! Reductions over warps and blocks.

use tenspan::kernel::{Atomics, DynShared, Shared, Thread, WARP};
use tenspan::{Element, View, ViewMut, kernel, shape};

/// Neither commutes nor associates, so the result shows the whole order.
pub fn mix(a: u32, b: u32) -> u32 {
    (a.rotate_left(5) ^ 0x9e37).wrapping_mul(31).wrapping_sub(b)
}

/// What one thread got from its warp or its block.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Reduced {
    /// By `a - b`.
    pub difference: f32,
    /// The sum.
    pub sum: f32,
    /// The least of the values, and of their negatives.
    pub least: [f32; 2],
    /// The greatest of the values' bits.
    pub most: i32,
    /// The sum of the values' low three bytes, each on its own.
    pub bytes: [u8; 3],
    /// The sum of ones.
    pub count: u8,
}

/// The thread's number in a grid of one axis.
fn position(thread: &Thread) -> usize {
    thread.block()[0] * thread.threads().iter().product::<usize>() + thread.number()
}

/// Reduces over the warp and over the block, while `kept` must keep what it holds.
///
/// # Safety
///
/// The grid has one axis.
#[kernel]
pub unsafe fn reduce_all_ways(
    thread: Thread,
    kept: DynShared<u64, shape![_]>,
    values: View<f32, shape![_]>,
    mut out: ViewMut<[Reduced; 2], shape![_]>,
) {
    let at = position(&thread);
    let (x, [a, b, c, _]) = (values[at], values[at].to_le_bytes());
    // SAFETY: all threads make each call, and each has its own element of `kept`.
    unsafe {
        kept.write(thread.number(), at as u64);
        let warp = Reduced {
            difference: thread.warp_reduce(x, |a, b| a - b),
            sum: thread.warp_sum(x),
            least: thread.warp_min([x, -x]),
            most: thread.warp_max(x.to_bits() as i32),
            bytes: thread.warp_sum([a, b, c]),
            count: thread.warp_sum(1),
        };
        let block = Reduced {
            difference: thread.block_reduce(x, |a, b| a - b),
            sum: thread.block_sum(x),
            least: thread.block_min([x, -x]),
            most: thread.block_max(x.to_bits() as i32),
            bytes: thread.block_sum([a, b, c]),
            count: thread.block_sum(1),
        };
        out[kept.read(thread.number()) as usize] = [warp, block];
    }
}

/// Mixes an element that passes through shared memory in two pieces, `rounds` times over.
///
/// # Safety
///
/// The grid has one axis.
#[kernel]
pub unsafe fn mix_long(thread: Thread, rounds: u32, mut values: ViewMut<[u32; 40], shape![_]>) {
    let value = &mut values[position(&thread)];
    for _ in 0..rounds {
        let own = core::array::from_fn(|at| value[at] ^ thread.number() as u32);
        // SAFETY: all threads make each call.
        *value = unsafe {
            thread.block_reduce(own, |a, b| core::array::from_fn(|at| mix(a[at], b[at])))
        };
    }
}

/// A pixel's share of the 27 sums of a least-squares fit of six unknowns.
#[inline(always)]
pub fn products(row: [f32; 7]) -> [f32; 27] {
    let mut products = [0.0; 27];
    for i in 0..6 {
        for j in 0..7 {
            if j >= i {
                products[i * (13 - i) / 2 + j] = row[i] * row[j];
            }
        }
    }
    products
}

#[inline(always)]
fn own_products(thread: &Thread, rows: View<[f32; 7], shape![_, _]>) -> [f32; 27] {
    let [x, y, _] = thread.global();
    products(rows.get([y, x]).copied().unwrap_or_default())
}

/// Writes each block's 27 sums.
///
/// # Safety
///
/// The grid has two axes.
#[kernel]
pub unsafe fn fit_by_blocks(
    thread: Thread,
    rows: View<[f32; 7], shape![_, _]>,
    mut sums: ViewMut<[f32; 27], shape![_, _]>,
) {
    // SAFETY: all threads come here.
    let total = unsafe { thread.block_sum(own_products(&thread, rows)) };
    if thread.number() == 0 {
        sums[[thread.block()[1], thread.block()[0]]] = total;
    }
}

/// Adds up the 27 sums with shuffles written out, as CUDA C++ does.
///
/// # Safety
///
/// A block is `[32, 8]`.
#[kernel]
pub unsafe fn fit_by_shuffles(
    thread: Thread,
    warps: Shared<f32, shape![8, 27]>,
    rows: View<[f32; 7], shape![_, _]>,
    sums: Atomics<f32, shape![27]>,
) {
    let number = thread.number();
    // SAFETY: all threads make each shuffle and the barrier, and each warp writes its own row first.
    unsafe {
        for (at, mut sum) in own_products(&thread, rows).into_iter().enumerate() {
            for distance in [16, 8, 4, 2, 1] {
                sum += thread.shuffle_down(sum, distance);
            }
            if thread.lane() == 0 {
                warps.write([number / WARP, at], sum);
            }
        }
        thread.barrier();
        if number < 27 {
            sums.at(number).add((0..8).map(|warp| warps.read([warp, number])).sum());
        }
    }
}
