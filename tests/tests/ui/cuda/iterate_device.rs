use tenspan_cuda::prelude::*;

fn total(x: DeviceView<f32, shape![3]>) -> f32 {
    x.iter().sum()
}

fn main() {}
