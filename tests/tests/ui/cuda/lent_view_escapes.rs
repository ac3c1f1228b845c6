use tenspan_cuda::prelude::*;

fn keep(gpu: &Gpu, memory: tenspan_cuda::Foreign<f32, shape![3]>) {
    let _ = unsafe { memory.with_view(gpu, |view| view) };
}

fn main() {}
