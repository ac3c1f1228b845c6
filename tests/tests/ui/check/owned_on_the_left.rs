use tenspan::prelude::*;

type Line = Tensor<f32, shape![_]>;

pub fn owners(a: Line, b: Line) -> tenspan::Result<Line> {
    (a + b).exp().eval()
}

pub fn owner(a: Line, b: &Line) -> tenspan::Result<Line> {
    ((a - b) * 2.0).exp().eval()
}

pub fn mutable_view(a: ViewMut<f32, shape![_]>) -> tenspan::Result<Line> {
    (a * 2.0).eval()
}

fn main() {}
