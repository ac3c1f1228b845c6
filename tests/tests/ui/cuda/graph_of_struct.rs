use std::sync::Mutex;

use tenspan_cuda::Graph;
use tenspan_cuda::prelude::*;

type Line = DeviceTensor<f32, shape![_]>;

struct NotDerived(Line);

#[derive(Tensors)]
struct Locked(Mutex<Line>);

fn capture(gpu: &Gpu, first: NotDerived, second: Locked) {
    let _ = Graph::capture(gpu, first, |_| Ok(()));
    let _ = Graph::capture(gpu, second, |_| Ok(()));
}

fn main() {}
