use tenspan_cuda::prelude::*;

fn dangle(buffer: &mut Buffer<f32>) {
    let old = buffer.view();
    buffer.resize(1000).unwrap();
    let _ = old.download();
}

fn main() {}
