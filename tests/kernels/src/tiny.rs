//! Atomic additions near zero.

use tenspan::kernel::{Atomics, Item, Slot};
use tenspan::{kernel, shape};

/// Adds each value to its own element of `sums` and of `blind`.
#[kernel]
pub fn add_each(
    value: Item<f32, shape![_]>,
    sums: Atomics<f32, shape![_]>,
    blind: Atomics<f32, shape![_]>,
    mut old: Slot<f32, shape![_]>,
) {
    *old = sums.at(value.index()).add(*value);
    blind.at(value.index()).accumulate(*value);
}

/// Adds all values to one element of each type.
#[kernel]
pub fn add_all(
    value: Item<f32, shape![_]>,
    single: Atomics<f32, shape![]>,
    double: Atomics<f64, shape![]>,
) {
    single.at([]).accumulate(*value);
    double.at([]).accumulate(f64::from_bits(value.to_bits().into()));
}
