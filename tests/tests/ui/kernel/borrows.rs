use tenspan::kernel;
use tenspan::kernel::{Item, Slot};
use tenspan::prelude::*;

#[kernel]
fn shift(from: View<f32, shape![2]>, mut to: Slot<f32, shape![2]>) {
    *to = from[0];
}

#[kernel]
fn keep(_item: Item<'static, f32, shape![2]>) {}

fn main() {
    let mut x = Tensor::vector([1.0, 2.0]);
    let _ = shift::launch(x.view(), x.view_mut());
}
