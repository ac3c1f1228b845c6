//! No GPU has the shared memory for this product.

use tenspan::kernel;
use tenspan::kernel::OutTile;
use tenspan::prelude::*;

#[kernel]
fn wide(a: View<f32, shape![_, _]>, out: OutTile<f32, shape![_, _], shape![1, 2048]>) {
    let product = out.product(a, a);
    out.store(product);
}

fn main() -> tenspan::Result<()> {
    wide::launch(Tensor::zeros((1, 1))?.view(), Tensor::zeros((1, 1))?.view_mut())
}
