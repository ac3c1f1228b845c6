use tenspan::kernel;
use tenspan::kernel::{Atomics, InRows, InTile, Item, OutTile, Prefetched, Thread};
use tenspan::prelude::*;

#[kernel]
fn loads_atomics(_x: InTile<i32, shape![_], shape![256]>, _flags: Atomics<i32, shape![_]>) {}

#[kernel]
fn has_an_item(_x: InTile<i32, shape![_], shape![256]>, _own: Item<i32, shape![_]>) {}

#[kernel]
unsafe fn knows_its_thread(_x: InTile<i32, shape![_], shape![256]>, _thread: Thread) {}

#[kernel]
fn has_no_blocks(_x: Prefetched<f32, shape![_, _], shape![16, 16]>) {}

#[kernel]
fn odd_tile(_x: InTile<i32, shape![_], shape![100]>) {}

#[kernel]
fn short_tile(_x: InRows<i32, shape![_, 300], shape![256]>) {}

#[kernel]
fn two_tilings(_x: InTile<i32, shape![_], shape![256]>, _y: OutTile<i32, shape![_], shape![512]>) {}

fn main() {}
