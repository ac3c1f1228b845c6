use tenspan::kernel;
use tenspan::kernel::Slot;
use tenspan::prelude::*;

#[kernel]
fn flag(_on: bool, _out: Slot<u8, shape![2]>) {}

type Count = usize;

#[kernel]
fn count(mut out: Slot<u8, shape![2]>, n: Count) {
    *out = n as u8;
}

fn main() {
    let _ = count::launch((&mut [0; 2]).into(), 3);
}
