//! Loops over small arrays, in the forms that people write. None may put its array on the stack.

use core::array;

use tenspan::kernel::{Item, Math, Slot, Thread};
use tenspan::{View, ViewMut, kernel, shape};

/// Adds the products of a row's pairs, as normal equations need them.
#[inline]
fn add_products(sums: &mut [f32; 27], row: [f32; 7]) {
    let mut at = 0;
    for i in 0..6 {
        for j in i..7 {
            sums[at] += row[i] * row[j];
            at += 1;
        }
    }
}

/// Sums the products of all rows' pairs, in a triangular loop and then through shuffles.
///
/// # Safety
///
/// The grid is one warp.
#[kernel]
pub unsafe fn triangle(
    thread: Thread,
    rows: View<[f32; 7], shape![_]>,
    mut out: ViewMut<f32, shape![27]>,
) {
    let mut sums = [0.0; 27];
    for at in (thread.lane()..rows.len()).step_by(32) {
        add_products(&mut sums, rows[at]);
    }
    for at in 0..27 {
        for distance in [16, 8, 4, 2, 1] {
            // SAFETY: the whole warp comes here.
            sums[at] += unsafe { thread.shuffle_down(sums[at], distance) };
        }
        if thread.lane() == 0 {
            out[at] = sums[at];
        }
    }
}

/// The same sums, through iterators and inclusive ranges.
#[kernel]
pub fn iterators(rows: View<[f32; 7], shape![_]>, mut out: Slot<[f32; 27], shape![]>) {
    let mut sums = [0.0; 27];
    for at in 0..rows.len() {
        let (row, mut products) = (rows[at], [0.0; 27]);
        let pairs = (0..=5).flat_map(|i| (i..=6).map(move |j| (i, j)));
        pairs.enumerate().for_each(|(at, (i, j))| products[at] = row[i] * row[j]);
        for (sum, product) in sums.iter_mut().zip(&products) {
            *sum += product;
        }
    }
    *out = sums;
}

/// The softmax of 49 values, through `map`, `from_fn` and folds.
#[kernel]
pub fn arrays(values: Item<[f32; 49], shape![_]>, mut out: Slot<[f32; 49], shape![_]>) {
    let greatest = values.into_iter().fold(f32::NEG_INFINITY, Math::maximum);
    let powers = values.map(|value| Math::exp(value - greatest));
    let scale = 1.0 / powers.iter().rev().sum::<f32>();
    *out = array::from_fn(|at| powers[at] * scale);
}

/// The median of nine values, by a bubble sort.
#[kernel]
pub fn median(values: Item<[f32; 9], shape![_]>, mut out: Slot<f32, shape![_]>) {
    let mut values = *values;
    for end in (1..9).rev() {
        for at in 0..end {
            if values[at] > values[at + 1] {
                values.swap(at, at + 1);
            }
        }
    }
    *out = values[4];
}

/// Weighs a 7×7 window by the products of seven taps, in inclusive loops.
#[kernel]
pub fn window(image: View<f32, shape![_, _]>, spread: f32, mut out: Slot<f32, shape![_, _]>) {
    let [y, x] = out.index();
    let taps: [f32; 7] = array::from_fn(|at| Math::exp(-Math::square(at as f32 - 3.0) * spread));
    let mut sum = 0.0;
    for down in 0..=6 {
        for right in 0..=6 {
            sum += taps[down] * taps[right] * image[[y + down, x + right]];
        }
    }
    *out = sum;
}
