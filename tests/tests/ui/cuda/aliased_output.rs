use tenspan_cuda::kernel::{In, Kernel, Out, Ptr};
use tenspan_cuda::prelude::*;

type Line = shape![_];

unsafe fn both(copy: &Kernel<(Ptr<In<u8, Line>>, Out<u8, Line>)>, mut x: DeviceTensor<u8, Line>) {
    let _ = unsafe { copy.launch((&x, &mut x)) };
}

fn main() {}
