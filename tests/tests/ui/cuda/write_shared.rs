use tenspan_cuda::prelude::*;

fn overwrite(x: std::sync::Arc<DeviceTensor<f32, shape![3]>>) {
    let _ = x.copy_from(&[0.0; 3]);
}

fn main() {}
