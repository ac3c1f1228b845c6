//! Turns pictures into a model's input batch, on the GPU.
//!
//! `cargo run --release -p tenspan-cuda --example preprocess_gpu -- [IMAGE...] [-o batch.npy]`

mod job;

use std::process::ExitCode;
use std::time::Instant;

use job::{Batch, Job, MEAN, Rgb, STD};
use tenspan::reduce::Mean;
use tenspan_cuda::kernel::{In, Kernel, Out};
use tenspan_cuda::prelude::*;

type Resize = Kernel<(In<Rgb, shape![_, _], Pitched>, Out<f32, shape![224, 224, 3]>)>;

fn main() -> ExitCode {
    Job::run(preprocess)
}

fn preprocess(job: &Job) -> anyhow::Result<()> {
    let gpu = Gpu::open(0)?;
    // This fails unless the C++ parameters are those of `Resize`.
    let resize = Resize::compile(&gpu, include_str!("resize.cu"), "resize")?;
    let (mean, std) = (gpu.upload(&MEAN)?, gpu.upload(&STD)?);

    let start = Instant::now();
    let mut small = gpu.zeros(extents![Batch(job.len()), 224, 224, 3])?;
    for (picture, out) in job.pictures().zip(small.view_mut().axis_iter(Batch)) {
        let picture = gpu.upload_pitched(&picture?)?;
        println!("picture  {}, pitch {}", picture.describe(), picture.pitch());
        // SAFETY: the kernel writes each element of `out` from one thread, and clamps its reads to
        // the picture, which has at least one pixel.
        unsafe { resize.launch((&picture, out)) }?;
    }
    println!("resized  {}", small.describe());

    // One kernel: broadcast, permute and cast.
    let batch: DeviceTensor<f16, shape![Batch, 3, 224, 224]> =
        ((&small / 255.0 - &mean) / &std).permute(axes![0, 3, 1, 2]).cast().eval()?;
    println!("batch    {}", batch.describe());

    // The GPU writes the means straight into host memory, and `host` waits for it.
    let mut means = gpu.zeros_mapped(extents![3])?;
    batch.reduce_into(Mean, axes![0, 2, 3], means.device_mut())?;
    println!("means    {:.4}, {}", means.host()?, means.describe());
    println!("time     {:.1?}", start.elapsed());
    job.save(batch.download()?.view())
}
