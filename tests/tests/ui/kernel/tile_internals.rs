//! With this hidden method, each thread could branch on a value of its own.

use tenspan::kernel;
use tenspan::kernel::{OutTile, TileOperand};
use tenspan::prelude::*;

#[kernel]
fn peeks(x: OutTile<i32, shape![_], shape![256]>) {
    let tile = x.load(0);
    if tile.stretched::<Unit, Const<256>>().get(0) > 0 {
        x.store(tile.max(..));
    }
}

fn main() {}
