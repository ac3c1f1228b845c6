use tenspan::prelude::*;

pub fn halved<T: Float, M: Space>(
    x: View<T, shape![_], RowMajor, M>,
) -> tenspan::Result<Tensor<T, shape![_], M>> {
    (x * 0.5 + x).exp().eval()
}

fn main() {}
