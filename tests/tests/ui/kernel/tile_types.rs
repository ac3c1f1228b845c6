use tenspan::kernel;
use tenspan::kernel::{InTile, OutTile, TileAtomics};
use tenspan::prelude::*;

#[kernel]
fn reads_an_element(x: InTile<i32, shape![_], shape![256]>) {
    let _ = x.load(0).item();
}

#[kernel]
fn reads_atomics(_x: InTile<i32, shape![_], shape![256]>, sums: TileAtomics<i32, shape![_]>) {
    let _ = sums.at(0).load();
}

#[kernel]
fn writes_an_input(x: InTile<i32, shape![_], shape![256]>) {
    x.store(0);
}

#[kernel]
fn forgets_to_transpose(x: InTile<f32, shape![_, _], shape![32, 64]>) {
    let _ = x.load(0.0).matmul(x.load(0.0));
}

#[kernel]
fn stores_another_shape(out: OutTile<f32, shape![_, _], shape![32, 64]>) {
    let tile = out.load(0.0);
    out.store(tile.transpose());
}

fn main() {}
