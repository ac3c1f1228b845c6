use tenspan::kernel;
use tenspan::kernel::Slot;
use tenspan::prelude::*;

#[kernel(T = [f32, f64], N = [2])]
fn scale<T: Float, const N: usize>(mut x: Slot<T, shape![_]>) {
    *x = *x * T::of(N as f64);
}

fn main() {
    let mut halves = Tensor::<f16, _>::zeros((3,)).unwrap();
    scale::<f16, 2>::launch(halves.view_mut()).unwrap();
}
