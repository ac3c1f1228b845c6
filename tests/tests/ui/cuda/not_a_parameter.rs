use tenspan_cuda::Gpu;
use tenspan_cuda::kernel::Kernel;

fn word(gpu: &Gpu) {
    let _ = Kernel::<(f32, usize)>::compile(gpu, "", "k");
}

fn main() {}
