//! With this lifetime, a closure could hold a tile.

use tenspan::kernel;
use tenspan::kernel::InTile;
use tenspan::prelude::*;

#[kernel]
fn lives_for_ever(x: InTile<'static, i32, shape![_], shape![256]>) {
    let tile = x.load(0);
    let _ = tile.map(move |value| if value > 0 { tile.max(..).item() } else { 0 });
}

fn main() {}
