use tenspan::kernel;
use tenspan::kernel::{Grid, Slot, Thread};
use tenspan::prelude::*;

#[kernel]
unsafe fn by_hand(_thread: Thread) {}

#[kernel]
fn peeks(from: View<f32, shape![2]>, mut to: Slot<f32, shape![2]>) {
    *to = *from.get_unchecked(5);
}

fn main() {
    let _ = by_hand::launch::<Host>(Grid::new([1], [1]));
}
