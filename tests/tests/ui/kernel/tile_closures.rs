//! Each closure tries to carry one thread's own value out, or to start tile work of its own.

use core::cell::Cell;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use tenspan::kernel;
use tenspan::kernel::{InTile, TileAtomics};
use tenspan::prelude::*;

#[kernel]
fn through_a_cell(x: InTile<i32, shape![_], shape![256]>) {
    let seen = &Cell::new(0);
    let _ = x.load(0).map(move |value| seen.replace(value));
}

#[kernel]
fn through_an_atomic(x: InTile<i32, shape![_], shape![256]>) {
    let seen = &AtomicI32::new(0);
    let _ = x.load(0).reduce(.., move |a, b| seen.swap(a, Relaxed) + b);
}

#[kernel]
fn with_a_tile(x: InTile<i32, shape![_], shape![256]>) {
    let tile = x.load(0);
    let _ = tile.map(move |value| if value > 0 { tile.max(..).item() } else { 0 });
}

#[kernel]
fn with_the_block(x: InTile<i32, shape![_], shape![256]>) {
    let block = x.block();
    let _ = block.from_fn(extents![256], move |[at]| block.full((), at as i32).item());
}

#[kernel]
fn with_a_parameter(x: InTile<i32, shape![_], shape![256]>, sums: TileAtomics<i32, shape![_]>) {
    let sums = &sums;
    let _ = x.load(0).scan(Last, move |a, b| a + b + sums.shape().0 as i32);
}

fn main() {}
