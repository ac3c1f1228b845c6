use tenspan::kernel;
use tenspan::kernel::Slot;
use tenspan::prelude::*;

#[kernel]
fn flag(_on: bool, _out: Slot<u8, shape![2]>) {}

fn main() {}
