use tenspan::kernel;
use tenspan::kernel::Slot;
use tenspan::prelude::*;

#[kernel]
fn copy(from: View<f32, shape![2]>, mut to: Slot<f32, shape![2]>) {
    *to = from[to.index()];
}

fn other_element(from: View<f64, shape![2]>, to: ViewMut<f32, shape![2]>) {
    let _ = copy::launch(from, to);
}

fn other_shape(from: View<f32, shape![3]>, to: ViewMut<f32, shape![2]>) {
    let _ = copy::launch(from, to);
}

fn other_layout(from: View<f32, shape![2], Strided>, to: ViewMut<f32, shape![2]>) {
    let _ = copy::launch(from, to);
}

fn other_memory<M: Space>(from: View<f32, shape![2]>, to: ViewMut<f32, shape![2], RowMajor, M>) {
    let _ = copy::launch(from, to);
}

fn read_only(from: View<f32, shape![2]>, to: View<f32, shape![2]>) {
    let _ = copy::launch(from, to);
}

fn main() {}
