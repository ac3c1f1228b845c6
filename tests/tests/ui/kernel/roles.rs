use tenspan::kernel;
use tenspan::kernel::{Item, Slot, Thread};
use tenspan::prelude::*;

#[kernel]
fn races(_own: Item<f32, shape![2]>, _all: ViewMut<f32, shape![2]>) {}

#[kernel]
fn no_threads(_input: View<f32, shape![2]>) {}

#[kernel]
unsafe fn two_grids(_thread: Thread, _own: Slot<f32, shape![2]>) {}

#[kernel]
fn two_shapes(_input: Item<f32, shape![_, 3]>, _output: Slot<f32, shape![_, 4]>) {}

#[kernel]
fn too_large(_table: [f32; 1000], _output: Slot<f32, shape![2]>) {}

dim!(Batch);

#[kernel]
fn name_and_constant(_a: Item<f32, shape![Batch]>, _b: Item<f32, shape![_]>, _c: Slot<f32, shape![8]>) {}

fn main() {}
